load("//tools/bazel:cc.bzl", "wick_library")

package(default_visibility = ["//:__subpackages__"])

wick_library(
    name = "thread_pool",
    srcs = ["thread_pool.cc"],
    hdrs = ["thread_pool.h"],
    deps = [
        "//kernels:base",
        "@cpuinfo",
        "@pthreadpool",
    ],
)

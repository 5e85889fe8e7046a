load("//tools/bazel:cc.bzl", "wick_library")

package(default_visibility = ["//:__subpackages__"])

wick_library(
    name = "base",
    srcs = ["workers.cc"],
    hdrs = [
        "function_ref.h",
        "index.h",
        "small_float.h",
        "workers.h",
    ],
)

wick_library(
    name = "strided",
    srcs = ["strided.cc"],
    hdrs = ["strided.h"],
    deps = [":base"],
)

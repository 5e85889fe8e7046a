load("//tools/bazel:cc.bzl", "wick_library")

package(default_visibility = ["//:__subpackages__"])

wick_library(
    name = "matrix",
    srcs = ["multiply_add.cc"],
    hdrs = ["multiply_add.h"],
    deps = ["//kernels:base"],
)

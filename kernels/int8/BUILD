load("//tools/bazel:cc.bzl", "wick_library")

package(default_visibility = ["//:__subpackages__"])

wick_library(
    name = "int8",
    srcs = [
        "dsp.cc",
        "packed.h",
        "plain.cc",
        "steps.h",
    ],
    hdrs = ["int8.h"],
    deps = ["//kernels:base"],
)

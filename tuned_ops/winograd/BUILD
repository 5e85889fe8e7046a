load("//tools/bazel:operators.bzl", "wick_operator_library")

wick_operator_library(
    name = "winograd",
    srcs = ["convolution.cc"],
    visibility = ["//tuned_ops:__pkg__"],
    deps = [
        "//kernels/winograd",
        "//portable_ops/support",
    ],
)

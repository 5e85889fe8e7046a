load("//tools/bazel:operators.bzl", "wick_operator_library")

wick_operator_library(
    name = "images",
    srcs = glob(["*.cc"]) + ["planes.h"],
    builds_on = ["//portable_ops/nn"],
    visibility = ["//tuned_ops:__pkg__"],
    deps = [
        "//kernels/pixels",
        "//kernels/reduce",
        "//portable_ops/support",
        "//tuned_ops/support:fallback",
    ],
)

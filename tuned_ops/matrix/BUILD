load("//tools/bazel:cc.bzl", "wick_library")
load("//tools/bazel:operators.bzl", "wick_operator_library")

wick_library(
    name = "attention_axes",
    hdrs = ["attention_axes.h"],
    visibility = ["//backends/optimizer:__subpackages__"],
)

wick_operator_library(
    name = "matrix",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ) + ["operands.h"],
    builds_on = [
        "//portable_ops/llama",
        "//portable_ops/matrix",
        "//portable_ops/shape",
    ],
    visibility = ["//tuned_ops:__pkg__"],
    deps = [
        ":attention_axes",
        "//kernels/attention",
        "//kernels/gemm",
        "//portable_ops/support",
        "//tuned_ops/support:fallback",
    ],
)

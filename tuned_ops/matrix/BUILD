load("//tools/bazel:operators.bzl", "wick_operator_library")

wick_operator_library(
    name = "matrix",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = ["operands.h"],
    builds_on = [
        "//portable_ops/llama",
        "//portable_ops/matrix",
    ],
    visibility = [
        "//backends/cpu:__pkg__",
        "//optimizer:__subpackages__",
        "//tuned_ops:__subpackages__",
    ],
    deps = [
        "//kernels/attention",
        "//kernels/gemm",
        "//portable_ops/support",
        "//tuned_ops/support:fallback",
    ],
)

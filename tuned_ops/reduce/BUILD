load("//tools/bazel:operators.bzl", "wick_operator_library")

wick_operator_library(
    name = "reduce",
    srcs = glob(["*.cc"]) + ["axis.h"],
    hdrs = ["channel_norms.h"],
    builds_on = [
        "//portable_ops/nn",
        "//portable_ops/reduce",
    ],
    visibility = [
        "//backends/cpu:__pkg__",
        "//optimizer:__subpackages__",
        "//tuned_ops:__subpackages__",
    ],
    deps = [
        "//kernels/reduce",
        "//portable_ops/support",
        "//tuned_ops/elementwise",
    ],
)

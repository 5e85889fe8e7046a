load("//tools/bazel:operators.bzl", "wick_operator_library")

wick_operator_library(
    name = "copies",
    srcs = glob(["*.cc"]),
    builds_on = [
        "//portable_ops/indexing",
        "//portable_ops/shape",
    ],
    visibility = [
        "//backends/cpu:__pkg__",
        "//optimizer:__subpackages__",
        "//tuned_ops:__subpackages__",
    ],
    deps = [
        "//kernels/moves",
        "//portable_ops/support",
        "//tuned_ops/elementwise",
    ],
)

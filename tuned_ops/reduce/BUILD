load("//tools/bazel:operators.bzl", "wick_operator_library")

wick_operator_library(
    name = "reduce",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    builds_on = [
        "//portable_ops/nn",
        "//portable_ops/reduce",
    ],
    visibility = ["//tuned_ops:__pkg__"],
    deps = [
        "//kernels/reduce",
        "//portable_ops/support",
        "//tuned_ops/elementwise",
    ],
)

load("//tools/bazel:operators.bzl", "wick_operator_library")

wick_operator_library(
    name = "elementwise",
    srcs = [
        "evaluate.cc",
        "formulas.cc",
        "operators.inc",
        "signatures.h",
        "term.cc",
    ],
    hdrs = [
        "evaluate.h",
        "formulas.h",
        "term.h",
    ],
    builds_on = [
        "//portable_ops/elementwise",
        "//portable_ops/quantized",
        "//portable_ops/shape",
    ],
    visibility = [
        "//backends/cpu:__pkg__",
        "//optimizer:__subpackages__",
        "//tuned_ops:__subpackages__",
    ],
    deps = [
        "//kernels/elementwise",
        "//kernels/moves",
        "//portable_ops/support",
        "//tuned_ops/support:fallback",
    ],
)

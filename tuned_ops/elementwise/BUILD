load("//tools/bazel:operators.bzl", "wick_operator_library")

wick_operator_library(
    name = "elementwise",
    srcs = [
        "chain.cc",
        "evaluate.cc",
        "formulas.cc",
        "operators.inc",
        "signatures.h",
        "term.cc",
    ],
    hdrs = [
        "chain.h",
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
        "//backends/optimizer:__subpackages__",
        "//tuned_ops:__subpackages__",
    ],
    deps = [
        "//kernels/elementwise",
        "//kernels/moves",
        "//portable_ops/support",
        "//tuned_ops/support:fallback",
    ],
)

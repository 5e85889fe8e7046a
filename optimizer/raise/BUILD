load("//tools/bazel:cc.bzl", "wick_library")

wick_library(
    name = "raise",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//backends:__subpackages__",
        "//optimizer:__subpackages__",
    ],
    deps = [
        "//backends/xnnpack:graph",
        "//optimizer/ir",
        "//optimizer/lift",
        "//portable_ops/quantized",
        "//tuned_ops/elementwise",
        "//tuned_ops/matrix",
        "//tuned_ops/reduce",
    ],
)

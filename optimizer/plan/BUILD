load("//tools/bazel:cc.bzl", "wick_library")

wick_library(
    name = "plan",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//backends:__subpackages__",
        "//optimizer:__subpackages__",
    ],
    deps = [
        "//optimizer/ir",
        "//optimizer/lift",
        "//optimizer/raise",
        "//portable_ops/support",
        "//runtime",
    ],
)

load("//tools/bazel:cc.bzl", "wick_library")

wick_library(
    name = "lift",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//backends:__subpackages__",
        "//optimizer:__subpackages__",
    ],
    deps = [
        "//optimizer/ir",
        "//portable_ops/prim",
        "//portable_ops/shape",
        "//tuned_ops/copies",
    ],
)

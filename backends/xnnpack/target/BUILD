load("//tools/bazel:cc.bzl", "wick_library")

wick_library(
    name = "target",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//backends:__subpackages__",
        "//optimizer:__subpackages__",
    ],
    deps = [
        "//backends/xnnpack:graph",
        "//optimizer/fuse",
        "//optimizer/place",
        "//optimizer/raise",
        "//runtime",
    ],
)

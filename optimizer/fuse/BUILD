load("//tools/bazel:cc.bzl", "wick_library")

wick_library(
    name = "fuse",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//backends:__subpackages__",
        "//optimizer:__subpackages__",
    ],
    deps = [
        "//optimizer/ir",
        "//optimizer/raise",
    ],
)

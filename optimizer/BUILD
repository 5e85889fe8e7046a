load("//tools/bazel:cc.bzl", "wick_library")

wick_library(
    name = "optimizer",
    srcs = ["optimizer.cc"],
    hdrs = ["optimizer.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        "//backends/cpu",
        "//backends/xnnpack/target",
        "//optimizer/fuse",
        "//optimizer/lift",
        "//optimizer/place",
        "//optimizer/plan",
        "//optimizer/raise",
        "//tuned_ops:registry",
    ],
)

load("//tools/bazel:cc.bzl", "wick_library", "wick_test")

wick_library(
    name = "fusion",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "*_test.cc",
            "passes.h",
        ],
    ),
    hdrs = ["passes.h"],
    visibility = ["//backends/optimizer:__pkg__"],
    deps = [
        "//backends/optimizer:graph",
        "//backends/optimizer/passes/general",
        "//tuned_ops/elementwise",
    ],
)

wick_test(
    name = "fusion_test",
    deps = ["//backends/optimizer:differential"],
)

load("//tools/bazel:cc.bzl", "wick_library", "wick_test")

wick_library(
    name = "xnnpack",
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
        "//backends/optimizer/passes/matrix",
        "//backends/xnnpack:graph",
        "//kernels/gemm",
        "//kernels/winograd",
        "//runtime",
    ],
)

wick_test(
    name = "xnnpack_test",
    deps = [
        "//backends/optimizer/passes/matrix:test_builder",
        "//backends/xnnpack:payload_fbs",
    ],
)

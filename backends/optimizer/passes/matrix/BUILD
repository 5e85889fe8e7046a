load("//tools/bazel:cc.bzl", "wick_library", "wick_test")

wick_library(
    name = "matrix",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "*_test.cc",
            "passes.h",
            "test_builder.h",
        ],
    ),
    hdrs = ["passes.h"],
    visibility = ["//backends/optimizer:__subpackages__"],
    deps = [
        "//backends/optimizer:graph",
        "//backends/optimizer/passes/general",
        "//kernels/gemm",
        "//tuned_ops/matrix:attention_axes",
    ],
)

wick_test(
    name = "matrix_test",
    srcs = glob(["*_test.cc"]) + ["test_builder.h"],
    deps = [
        "//backends/optimizer:differential",
        "//kernels/simd:every_level",
    ],
)

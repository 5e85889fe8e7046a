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

wick_library(
    name = "test_builder",
    testonly = True,
    hdrs = ["test_builder.h"],
    visibility = ["//backends/optimizer:__subpackages__"],
    deps = ["//backends/optimizer:differential"],
)

wick_test(
    name = "matrix_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":test_builder",
        "//kernels/simd:every_level",
    ],
)

load("//tools/bazel:cc.bzl", "wick_binary", "wick_library", "wick_test")

package(default_visibility = ["//:__subpackages__"])

wick_library(
    name = "gemm",
    srcs = [
        "convolution.cc",
        "convolution_methods.h",
        "depthwise.cc",
        "double_rate.cc",
        "gemm.cc",
        "overlap_add.cc",
        "spread.cc",
        "tiles.cc",
    ],
    hdrs = [
        "convolution.h",
        "gemm.h",
        "tiles.h",
    ],
    textual_hdrs = glob(["*-inl.h"]),
    deps = [
        "//kernels:base",
        "//kernels/moves",
        "//kernels/simd",
    ],
)

wick_library(
    name = "test_data",
    testonly = True,
    hdrs = ["test_data.h"],
    deps = [":gemm"],
)

wick_test(
    name = "gemm_test",
    deps = [
        ":gemm",
        ":test_data",
        "//kernels/simd:every_level",
    ],
)

wick_binary(
    name = "gemm_benchmark",
    srcs = ["gemm_benchmark.cc"],
    tags = ["manual"],
    deps = [
        ":gemm",
        "//runtime/host:thread_pool",
        "@google_benchmark//:benchmark_main",
    ],
)

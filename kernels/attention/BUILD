load("//tools/bazel:cc.bzl", "wick_binary", "wick_library", "wick_test")

package(default_visibility = ["//:__subpackages__"])

wick_library(
    name = "attention",
    srcs = [
        "attention.cc",
        "blocks.h",
    ],
    hdrs = ["attention.h"],
    textual_hdrs = glob(["*-inl.h"]),
    deps = [
        "//kernels:base",
        "//kernels/gemm",
        "//kernels/moves",
        "//kernels/simd",
    ],
)

wick_test(
    name = "attention_test",
    deps = [
        ":attention",
        "//kernels/gemm:test_data",
        "//kernels/simd:every_level",
    ],
)

wick_binary(
    name = "attention_benchmark",
    srcs = ["attention_benchmark.cc"],
    tags = ["manual"],
    deps = [
        ":attention",
        "//runtime/host:thread_pool",
        "@google_benchmark//:benchmark_main",
    ],
)

load("//tools/bazel:cc.bzl", "wick_library", "wick_test")

package(default_visibility = ["//:__subpackages__"])

wick_library(
    name = "winograd",
    srcs = [
        "signal.cc",
        "winograd.cc",
    ],
    hdrs = [
        "signal.h",
        "winograd.h",
    ],
    textual_hdrs = ["transforms-inl.h"],
    deps = [
        "//kernels:base",
        "//kernels/gemm",
        "//kernels/pixels",
        "//kernels/simd",
    ],
)

wick_test(
    name = "winograd_test",
    deps = [
        ":winograd",
        "//kernels/gemm:test_data",
        "//kernels/simd:every_level",
    ],
)

load("//tools/bazel:cc.bzl", "wick_library")

package(default_visibility = ["//:__subpackages__"])

wick_library(
    name = "pixels",
    srcs = [
        "dense.cc",
        "depthwise.cc",
        "mix.cc",
        "sample.cc",
    ],
    hdrs = [
        "convolution.h",
        "mix.h",
        "sample.h",
    ],
    deps = [
        "//kernels:base",
        "//kernels/gemm",
        "//kernels/moves",
        "//kernels/simd",
    ],
)

load("//tools/bazel:cc.bzl", "wick_library")

package(default_visibility = ["//:__subpackages__"])

wick_library(
    name = "pixels",
    srcs = [
        "dense.cc",
        "depthwise.cc",
        "mix.cc",
    ],
    hdrs = [
        "convolution.h",
        "mix.h",
    ],
    deps = [
        "//kernels:base",
        "//kernels/gemm",
        "//kernels/simd",
    ],
)

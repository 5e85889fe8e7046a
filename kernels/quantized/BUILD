load("//tools/bazel:cc.bzl", "wick_binary", "wick_library", "wick_test")

package(default_visibility = ["//:__subpackages__"])

# What the plain operators need too.
wick_library(
    name = "formats",
    srcs = ["weights.cc"],
    hdrs = [
        "rounding.h",
        "weights.h",
    ],
    deps = ["//kernels:base"],
)

wick_library(
    name = "quantized",
    srcs = [
        "codes.cc",
        "decode_panels.cc",
        "depthwise.cc",
        "excess.cc",
        "features.cc",
        "layer.cc",
        "results.cc",
        "tiles.cc",
        "winograd.cc",
    ],
    hdrs = [
        "codes.h",
        "excess.h",
        "features.h",
        "layer.h",
        "results.h",
        "tiles.h",
        "winograd.h",
    ],
    textual_hdrs = glob(["*-inl.h"]),
    deps = [
        ":formats",
        "//kernels/gemm",
        "//kernels/int8",
        "//kernels/pixels",
        "//kernels/simd",
        "@cpuinfo",
    ],
)

wick_library(
    name = "random_layers",
    testonly = True,
    srcs = ["random_layers.cc"],
    hdrs = ["random_layers.h"],
    deps = [":quantized"],
)

wick_test(
    name = "quantized_test",
    deps = [
        ":random_layers",
        "//kernels/simd:every_level",
    ],
)

wick_binary(
    name = "quantized_benchmark",
    srcs = ["quantized_benchmark.cc"],
    tags = ["manual"],
    deps = [
        ":quantized",
        "@google_benchmark//:benchmark",
    ],
)

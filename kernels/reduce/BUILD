load("//tools/bazel:cc.bzl", "wick_library")

wick_library(
    name = "reduce",
    srcs = [
        "pool.cc",
        "reduce.cc",
    ],
    hdrs = [
        "pool.h",
        "reduce.h",
    ],
    textual_hdrs = glob(["*-inl.h"]),
    visibility = ["//:__subpackages__"],
    deps = [
        "//kernels:base",
        "//kernels/moves",
        "//kernels/simd",
    ],
)

load("//tools/bazel:cc.bzl", "wick_library", "wick_test")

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

wick_test(
    name = "pool_test",
    deps = [
        ":reduce",
        "//kernels/simd:every_level",
    ],
)

load("//tools/bazel:cc.bzl", "wick_library")

wick_library(
    name = "moves",
    srcs = [
        "moves.cc",
        "patch_loop.cc",
    ],
    hdrs = [
        "moves.h",
        "patch_loop.h",
    ],
    textual_hdrs = glob(["*-inl.h"]),
    visibility = ["//:__subpackages__"],
    deps = [
        "//kernels:base",
        "//kernels/simd",
    ],
)

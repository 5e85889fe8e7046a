load("//tools/bazel:cc.bzl", "wick_library")

wick_library(
    name = "elementwise",
    srcs = [
        "builder.cc",
        "interpreter.cc",
    ],
    hdrs = ["program.h"],
    textual_hdrs = glob(["*-inl.h"]),
    visibility = ["//:__subpackages__"],
    deps = [
        "//kernels:base",
        "//kernels/moves",
        "//kernels/simd",
    ],
)

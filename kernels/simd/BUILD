load("//tools/bazel:cc.bzl", "wick_library", "wick_test")

package(default_visibility = ["//:__subpackages__"])

wick_library(
    name = "simd",
    srcs = ["dispatch.cc"],
    hdrs = ["dispatch.h"],
    textual_hdrs = [
        "math-inl.h",
        "vector-inl.h",
    ],
    deps = [
        "//kernels:base",
        "@highway//:hwy",
    ],
)

wick_library(
    name = "every_level",
    testonly = True,
    hdrs = ["every_level.h"],
    deps = [
        ":simd",
        "@googletest//:gtest",
    ],
)

wick_test(
    name = "math_test",
    deps = [
        ":every_level",
        ":simd",
    ],
)

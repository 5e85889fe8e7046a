load("//tools/bazel:cc.bzl", "wick_library")

package(default_visibility = ["//:__subpackages__"])

wick_library(
    name = "fft",
    srcs = [
        "plain.cc",
        "plan.cc",
    ],
    hdrs = [
        "fft.h",
        "plain.h",
        "plan.h",
    ],
    textual_hdrs = [
        "stockham-inl.h",
        "transform-inl.h",
    ],
    deps = ["//kernels:base"],
)

load("//tools/bazel:cc.bzl", "wick_library")

package(default_visibility = ["//:__subpackages__"])

wick_library(
    name = "cell",
    hdrs = ["cell.h"],
    deps = ["//kernels:base"],
)

wick_library(
    name = "recurrent",
    srcs = ["step.cc"],
    hdrs = ["step.h"],
    deps = [
        ":cell",
        "//kernels/gemm",
        "//kernels/simd",
    ],
)

load("//tools/bazel:cc.bzl", "wick_library")
load("//tools/bazel:operators.bzl", "wick_operator_library", "wick_operator_test")

package(default_visibility = ["//:__subpackages__"])

wick_library(
    name = "transforms",
    srcs = ["transforms.cc"],
    hdrs = ["transforms.h"],
    deps = [
        "//kernels/fft",
        "//portable_ops/support",
        "//runtime:operator",
    ],
)

wick_operator_library(
    name = "fft",
    srcs = [
        "frames.cc",
        "operators.cc",
    ],
    deps = [":transforms"],
)

wick_operator_test(
    name = "transforms_test",
    libraries = [":fft"],
)

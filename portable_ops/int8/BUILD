load("//tools/bazel:cc.bzl", "wick_library")
load("//tools/bazel:operators.bzl", "wick_operator_library", "wick_operator_test")

package(default_visibility = ["//:__subpackages__"])

wick_library(
    name = "operands",
    srcs = ["operands.cc"],
    hdrs = ["operands.h"],
    deps = [
        "//kernels/int8",
        "//portable_ops/support",
    ],
)

wick_operator_library(
    name = "int8",
    srcs = [
        "layers.cc",
        "maps.cc",
        "recurrent.cc",
    ],
    deps = [":operands"],
)

wick_operator_test(
    name = "int8_test",
    libraries = [":int8"],
    deps = ["//test/firmware:int8_layers"],
)

wick_operator_test(
    name = "maps_test",
    libraries = [":int8"],
)

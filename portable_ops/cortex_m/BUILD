load("//tools/bazel:operators.bzl", "wick_operator_library", "wick_operator_test")

package(default_visibility = ["//:__subpackages__"])

wick_operator_library(
    name = "cortex_m",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = ["operands.h"],
    builds_on = ["//portable_ops/quantized"],
    deps = ["//portable_ops/int8:operands"],
)

wick_operator_test(
    name = "cortex_m_test",
    libraries = [":cortex_m"],
)

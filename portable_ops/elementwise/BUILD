load("//tools/bazel:cc.bzl", "wick_library")
load("//tools/bazel:operators.bzl", "wick_operator_library", "wick_operator_test")

package(default_visibility = ["//:__subpackages__"])

# Functions of single numbers, which other operators share.
wick_library(
    name = "formulas",
    hdrs = [
        "activation_formulas.h",
        "division.h",
    ],
)

wick_operator_library(
    name = "elementwise",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        ":formulas",
        "//portable_ops/support",
    ],
)

wick_operator_test(
    name = "elementwise_test",
    libraries = [":elementwise"],
)

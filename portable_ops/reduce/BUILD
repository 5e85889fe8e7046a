load("//tools/bazel:operators.bzl", "wick_operator_library", "wick_operator_test")

package(default_visibility = ["//:__subpackages__"])

wick_operator_library(
    name = "reduce",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = ["//portable_ops/support"],
)

wick_operator_test(
    name = "reduce_test",
    libraries = [":reduce"],
)

load("//tools/bazel:operators.bzl", "wick_operator_library", "wick_operator_test")

package(default_visibility = ["//:__subpackages__"])

wick_operator_library(
    name = "matrix",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//kernels/matrix",
        "//portable_ops/support",
    ],
)

wick_operator_test(
    name = "matrix_test",
    libraries = [":matrix"],
)

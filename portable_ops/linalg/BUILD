load("//tools/bazel:operators.bzl", "wick_operator_library", "wick_operator_test")

package(default_visibility = ["//:__subpackages__"])

wick_operator_library(
    name = "linalg",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//kernels/linalg",
        "//portable_ops/support",
    ],
)

wick_operator_test(
    name = "linalg_test",
    libraries = [":linalg"],
    deps = ["//kernels/linalg"],
)

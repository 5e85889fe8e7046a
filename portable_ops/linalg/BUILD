load("//tools/bazel:operators.bzl", "wick_operator_library")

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

load("//tools/bazel:operators.bzl", "wick_operator_library", "wick_operator_test")

package(default_visibility = ["//:__subpackages__"])

wick_operator_library(
    name = "vision",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    deps = [
        "//portable_ops/matrix",
        "//portable_ops/reduce",
        "//portable_ops/sort",
        "//portable_ops/support",
    ],
)

wick_operator_test(
    name = "vision_test",
    libraries = [":vision"],
)

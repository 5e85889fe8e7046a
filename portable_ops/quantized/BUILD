load("//tools/bazel:operators.bzl", "wick_operator_library", "wick_operator_test")

package(default_visibility = ["//:__subpackages__"])

wick_operator_library(
    name = "quantized",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//kernels/quantized:formats",
        "//portable_ops/matrix",
        "//portable_ops/support",
    ],
)

wick_operator_test(
    name = "quantized_test",
    libraries = [":quantized"],
)

wick_operator_test(
    name = "panels_test",
    libraries = [":quantized"],
)

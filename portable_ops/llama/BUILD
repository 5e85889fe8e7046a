load("//tools/bazel:operators.bzl", "wick_operator_library", "wick_operator_test")

package(default_visibility = ["//:__subpackages__"])

wick_operator_library(
    name = "llama",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//kernels/matrix",
        "//portable_ops/reduce",
        "//portable_ops/support",
    ],
)

wick_operator_test(
    name = "llama_test",
    libraries = [":llama"],
)

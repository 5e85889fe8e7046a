load("//tools/bazel:cc.bzl", "wick_library")
load("//tools/bazel:operators.bzl", "wick_operator_library", "wick_operator_test")

package(default_visibility = ["//:__subpackages__"])

wick_operator_library(
    name = "recurrent",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["test_layer.h"],
    ),
    deps = [
        "//kernels/recurrent:cell",
        "//portable_ops/matrix",
        "//portable_ops/reduce",
        "//portable_ops/support",
    ],
)

wick_library(
    name = "test_layer",
    testonly = True,
    hdrs = ["test_layer.h"],
    deps = [
        "//kernels/recurrent:cell",
        "//test/support:call",
    ],
)

wick_operator_test(
    name = "recurrent_test",
    srcs = glob(["*_test.cc"]),
    libraries = [":recurrent"],
    deps = [":test_layer"],
)

load("//tools/bazel:cc.bzl", "wick_library")
load("//tools/bazel:operators.bzl", "wick_operator_test")

wick_library(
    name = "support",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    visibility = [
        "//api/custom_operator:__pkg__",
        "//backends:__subpackages__",
        "//optimizer:__subpackages__",
        "//portable_ops:__subpackages__",
        "//test:__subpackages__",
        "//tuned_ops:__subpackages__",
    ],
    deps = [
        "//kernels:strided",
        "//runtime:operator",
    ],
)

wick_operator_test(
    name = "support_test",
    libraries = [],
    deps = [":support"],
)

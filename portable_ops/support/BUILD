load("//tools/bazel:cc.bzl", "wick_library")

wick_library(
    name = "support",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    visibility = [
        "//backends:__subpackages__",
        "//portable_ops:__subpackages__",
        "//test:__subpackages__",
        "//tuned_ops:__subpackages__",
    ],
    deps = [
        "//kernels:strided",
        "//runtime:operator",
    ],
)

load("//tools/bazel:cc.bzl", "wick_library")

package(default_visibility = ["//backends/optimizer:__subpackages__"])

wick_library(
    name = "general",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = ["//backends/optimizer:graph"],
)

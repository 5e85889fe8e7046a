load("//tools/bazel:cc.bzl", "wick_library")

wick_library(
    name = "headers",
    hdrs = glob(["include/wick/*.h"]),
    strip_include_prefix = "include",
    visibility = ["//:__subpackages__"],
)

load("//tools/bazel:cc.bzl", "wick_library")

wick_library(
    name = "custom_operator",
    hdrs = ["wick/operator.h"],
    strip_include_prefix = ".",
    visibility = ["//:__pkg__"],
    deps = ["//portable_ops/support"],
)

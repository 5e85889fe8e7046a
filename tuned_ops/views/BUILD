load("//tools/bazel:operators.bzl", "wick_operator_library")

wick_operator_library(
    name = "views",
    srcs = [
        "alias.cc",
        "slice_scatter.cc",
    ],
    builds_on = ["//portable_ops/shape"],
    visibility = ["//tuned_ops:__pkg__"],
    deps = ["//portable_ops/support"],
)

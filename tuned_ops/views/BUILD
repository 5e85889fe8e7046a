load("//tools/bazel:operators.bzl", "wick_operator_library")

wick_operator_library(
    name = "views",
    srcs = ["alias.cc"],
    visibility = ["//tuned_ops:__pkg__"],
    deps = ["//portable_ops/support"],
)

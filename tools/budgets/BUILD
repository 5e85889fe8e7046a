load("//tools/bazel:cc.bzl", "wick_binary")
load("//tools/bazel:operators.bzl", "wick_registry")

wick_registry(
    name = "registry",
    libraries = ["//portable_ops:common"],
)

wick_binary(
    name = "common_operators",
    srcs = ["common_operators.cc"],
    deps = [":registry"],
)

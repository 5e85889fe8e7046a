load("//tools/bazel:cc.bzl", "wick_binary")

wick_binary(
    name = "executor_runner",
    srcs = ["executor_runner.cc"],
    visibility = ["//visibility:public"],
    deps = ["//tools/runner"],
)

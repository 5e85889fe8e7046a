load("//tools/bazel:operators.bzl", "wick_operator_library")

wick_operator_library(
    name = "fft",
    srcs = ["transforms.cc"],
    visibility = ["//tuned_ops:__pkg__"],
    deps = [
        "//kernels/fft:tuned",
        "//portable_ops/fft:transforms",
    ],
)

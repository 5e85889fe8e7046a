# The BUILD file of an app in a workspace of its own.
load("@wick//tools/bazel:defs.bzl", "wick_registry")

cc_binary(
    name = "c",
    srcs = ["denoise.c"],
    deps = ["@wick"],
)

wick_registry(
    name = "operators",
    models = ["denoiser.pte"],
)

cc_binary(
    name = "cpp",
    srcs = ["denoise.cc"],
    copts = ["-std=c++17"],
    deps = [
        ":operators",
        "@wick//:wick_without_operators",
    ],
)

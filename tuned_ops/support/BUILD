load("//tools/bazel:cc.bzl", "wick_library")

package(default_visibility = ["//tuned_ops:__subpackages__"])

wick_library(
    name = "fallback",
    hdrs = ["fallback.h"],
    deps = ["//runtime:operator"],
)

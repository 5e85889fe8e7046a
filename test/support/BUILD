load("//tools/bazel:cc.bzl", "wick_library")

package(
    default_testonly = True,
    default_visibility = ["//:__subpackages__"],
)

wick_library(
    name = "call",
    srcs = ["call.cc"],
    hdrs = ["call.h"],
    copts = ["-O1"],
    deps = [
        "//portable_ops/support",
        "//runtime:operator",
        "@googletest//:gtest",
    ],
)

wick_library(
    name = "program_builder",
    srcs = ["program_builder.cc"],
    hdrs = ["program_builder.h"],
    copts = [
        "-O1",
        "-fexceptions",
    ],
    deps = [
        "//runtime:operator",
        "//schema",
    ],
)

wick_library(
    name = "skipping",
    hdrs = ["skipping.h"],
)

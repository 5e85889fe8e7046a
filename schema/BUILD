load("//tools/bazel:cc.bzl", "wick_flatbuffer_library", "wick_library")

package(default_visibility = ["//:__subpackages__"])

wick_flatbuffer_library(
    name = "program_fbs",
    src = "program.fbs",
)

wick_flatbuffer_library(
    name = "data_file_fbs",
    src = "data_file.fbs",
    includes = ["program.fbs"],
    deps = [":program_fbs"],
)

wick_library(
    name = "schema",
    srcs = ["file.cc"],
    hdrs = ["file.h"],
    deps = [
        ":data_file_fbs",
        ":program_fbs",
    ],
)

load(":cc.bzl", "wick_binary", "wick_library")

exports_files(["seal_archive.sh"])

wick_library(
    name = "records",
    srcs = ["records.cc"],
    hdrs = ["records.h"],
    visibility = ["//tools/firmware:__pkg__"],
)

wick_binary(
    name = "write_registry",
    srcs = ["write_registry.cc"],
    visibility = ["//visibility:public"],
    deps = [
        ":records",
        "//schema",
        "//schema:bundle",
    ],
)

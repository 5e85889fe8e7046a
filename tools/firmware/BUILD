load("//tools/bazel:cc.bzl", "wick_binary", "wick_library")
load("//tools/bazel:defs.bzl", "wick_embedded_model")
load(":sources.bzl", "stored_sources")

wick_library(
    name = "model_files",
    srcs = ["model_files.cc"],
    hdrs = ["model_files.h"],
    deps = [
        "//api/firmware:model",
        "//runtime/host:mapped_file",
        "//schema:bundle",
    ],
)

wick_binary(
    name = "wick_arena_size",
    srcs = ["arena_size.cc"],
    visibility = ["//visibility:public"],
    deps = [
        ":model_files",
        "//portable_ops:registry",
    ],
)

wick_library(
    name = "c_array",
    srcs = ["c_array.cc"],
    hdrs = ["c_array.h"],
    deps = [":model_files"],
)

# A main without operators. wick_embedded_model links it with a model's, which say how much memory they need.
wick_library(
    name = "embedder",
    srcs = ["embed_model.cc"],
    visibility = ["//visibility:public"],
    deps = [":c_array"],
)

stored_sources(
    name = "stored_sources",
    out = "stored_sources.inc",
    files = glob(["plain_sources/**"]) + ["//:LICENSE"],
    libraries = [
        "//api/firmware",
        "//portable_ops",
    ],
)

# It has the sources in it, so the Python package needs only this file.
wick_binary(
    name = "wick_firmware_sources",
    srcs = [
        "arena_report.cc",
        "arena_report.h",
        "source_tree.cc",
        "source_tree.h",
        "stored_sources.inc",
        "write_sources.cc",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":c_array",
        "//portable_ops:registry",
        "//tools/bazel:records",
    ],
)

wick_embedded_model(
    name = "codes",
    testonly = True,
    includes = ["."],
    model = "testdata/codes.pte",
    visibility = ["//api/firmware:__pkg__"],
)

sh_test(
    name = "tools_test",
    size = "small",
    srcs = ["tools_test.sh"],
    data = [
        "testdata/codes.pte",
        ":wick_arena_size",
        ":wick_firmware_sources",
        "//:LICENSE",
        "//examples/denoise:denoiser.pte",
        "//examples/firmware:keywords.pte",
        "//test/api:testdata/bundled.bpte",
    ],
)

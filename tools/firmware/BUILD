load("//tools/bazel:cc.bzl", "wick_binary", "wick_library")
load(":sources.bzl", "library_sources")

wick_library(
    name = "model_files",
    srcs = ["model_files.cc"],
    hdrs = ["model_files.h"],
    deps = [
        "//api/firmware",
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

# A main without operators. wick_embedded_model links it with a model's, which say how much memory they need.
wick_library(
    name = "embedder",
    srcs = ["embed_model.cc"],
    visibility = ["//visibility:public"],
    deps = [":model_files"],
)

wick_binary(
    name = "embed_model",
    deps = [
        ":embedder",
        "//portable_ops:registry",
    ],
)

library_sources(
    name = "library_sources",
    libraries = [
        "//api/firmware",
        "//portable_ops",
    ],
)

SOURCES_ARGUMENTS = [
    "$(rootpath //:LICENSE)",
    "$(rootpath :embed_model)",
    "$(rootpath //tools/bazel:write_registry)",
]

SOURCES_DATA = glob(["plain_sources/**"]) + [
    ":embed_model",
    ":library_sources",
    "//:LICENSE",
    "//tools/bazel:write_registry",
]

sh_binary(
    name = "wick_firmware_sources",
    srcs = ["write_sources.sh"],
    args = SOURCES_ARGUMENTS,
    data = SOURCES_DATA,
    visibility = ["//visibility:public"],
)

sh_test(
    name = "tools_test",
    size = "small",
    srcs = ["tools_test.sh"],
    args = SOURCES_ARGUMENTS,
    data = SOURCES_DATA + [
        "write_sources.sh",
        ":wick_arena_size",
        "//examples/denoise:denoiser.pte",
        "//examples/firmware:keywords.pte",
        "//test/api:testdata/bundled.bpte",
    ],
)

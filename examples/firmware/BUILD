load("//tools/bazel:defs.bzl", "wick_embedded_model", "wick_firmware")

exports_files(["keywords.pte"])

wick_embedded_model(
    name = "keywords",
    includes = ["."],
    model = "keywords.pte",
    visibility = ["//api/firmware:__pkg__"],
)

wick_firmware(
    name = "keyword_spotter.elf",
    srcs = [
        "keyword_spotter.c",
        "microphone.c",
        "microphone.h",
    ],
    cpu = "cortex-m4",
    dtypes = [
        "complex64",
        "float32",
        "int8",
        "int32",
    ],
    models = ["keywords.pte"],
    deps = [
        ":keywords",
        "//examples/firmware/board",
    ],
)

sh_binary(
    name = "keyword_spotter",
    srcs = ["run.sh"],
    data = [
        "words.wav",
        ":keyword_spotter.elf",
        "//examples/firmware/board:emulate",
    ],
    tags = ["manual"],
)

load("//tools/bazel:cc.bzl", "wick_library", "wick_test")

package(default_visibility = ["//tasks:__subpackages__"])

wick_library(
    name = "audio",
    srcs = [
        "audio_file.cc",
        "miniaudio_decoder.cc",
        "ogg_decoders.cc",
        "resampler.cc",
    ],
    hdrs = [
        "audio_file.h",
        "resampler.h",
    ],
    deps = [
        "//tasks/base",
        "@miniaudio",
        "@opusfile",
        "@vorbis",
    ],
)

PARTS = [
    "loudness",
    "recording",
    "subtitles",
    "transcriber",
    "whisper",
]

wick_library(
    name = "speech",
    srcs = [part + ".cc" for part in PARTS],
    hdrs = [part + ".h" for part in PARTS],
    deps = [
        ":audio",
        "//tasks/base",
        "//tasks/model",
    ],
)

wick_test(
    name = "speech_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":speech",
        "//api:wick",
        "//tasks/test:support",
    ],
)

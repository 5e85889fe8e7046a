load("//tools/bazel:cc.bzl", "wick_library", "wick_test")

wick_library(
    name = "audio",
    srcs = [
        "frames.cc",
        "frames.h",
        "fuse_istft.cc",
        "fuse_stft.cc",
        "ramp.cc",
        "ramp.h",
    ],
    hdrs = ["passes.h"],
    visibility = ["//backends/optimizer:__pkg__"],
    deps = [
        "//backends/optimizer:graph",
        "//backends/optimizer/passes/general",
        "//kernels/fft:tuned",
    ],
)

wick_test(
    name = "audio_test",
    deps = [
        "//backends/optimizer:differential",
        "//kernels/simd:every_level",
    ],
)

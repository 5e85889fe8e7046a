load("//tools/bazel:cc.bzl", "wick_library")

wick_library(
    name = "ir",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//backends:__subpackages__",
        "//optimizer:__subpackages__",
    ],
    deps = [
        "//kernels/attention",
        "//kernels/fft:tuned",
        "//kernels/int8",
        "//portable_ops/support",
        "//runtime/host:dataflow",
        "//runtime/host:mapped_file",
        "//runtime/host:weight_memory",
    ],
)

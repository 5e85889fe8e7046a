load("//tools/bazel:cc.bzl", "wick_library")

wick_library(
    name = "cpu",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//backends:__subpackages__",
        "//optimizer:__subpackages__",
    ],
    deps = [
        "//kernels/attention",
        "//kernels/fft:tuned",
        "//kernels/pixels",
        "//kernels/quantized",
        "//kernels/reduce",
        "//kernels/winograd",
        "//optimizer/fuse",
        "//optimizer/place",
        "//optimizer/raise",
        "//portable_ops/indexing",
        "//portable_ops/nn",
        "//portable_ops/shape",
        "//runtime",
        "//tuned_ops/convolution",
        "//tuned_ops/elementwise",
        "//tuned_ops/matrix",
        "//tuned_ops/reduce",
    ],
)

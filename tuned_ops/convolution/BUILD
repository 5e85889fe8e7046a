load("//tools/bazel:cc.bzl", "wick_test")
load("//tools/bazel:operators.bzl", "wick_operator_library", "wick_registry")

wick_operator_library(
    name = "convolution",
    srcs = ["convolution.cc"],
    hdrs = ["convolution.h"],
    builds_on = ["//portable_ops/matrix"],
    visibility = ["//:__subpackages__"],
    deps = [
        "//kernels/gemm",
        "//portable_ops/support",
        "//tuned_ops/elementwise",
        "//tuned_ops/support:fallback",
    ],
)

wick_registry(
    name = "registry",
    testonly = True,
    libraries = [":convolution"],
    operators = ["aten::convolution.out"],
)

wick_test(
    name = "convolution_test",
    deps = [
        ":convolution",
        ":registry",
        "//kernels/simd:every_level",
        "//runtime/host:thread_pool",
        "//test/support:call",
    ],
)

load("//tools/bazel:cc.bzl", "wick_binary", "wick_library", "wick_test")

package(default_visibility = ["//:__subpackages__"])

wick_library(
    name = "fft",
    srcs = [
        "plain.cc",
        "plan.cc",
    ],
    hdrs = [
        "fft.h",
        "plain.h",
        "plan.h",
    ],
    textual_hdrs = [
        "stockham-inl.h",
        "transform-inl.h",
    ],
    deps = ["//kernels:base"],
)

wick_library(
    name = "tuned",
    srcs = [
        "tuned.cc",
        "tuned_sizes.h",
    ],
    hdrs = ["tuned.h"],
    textual_hdrs = [
        "frames-inl.h",
        "lanes-inl.h",
        "lines-inl.h",
        "spread-inl.h",
        "tuned.cc",
    ],
    deps = [
        ":fft",
        "//kernels/simd",
    ],
)

wick_test(
    name = "fft_test",
    copts = ["-O1"],  # The naive transform is slow without.
    deps = [
        ":tuned",
        "//kernels/gemm:test_data",
        "//kernels/simd:every_level",
        "@highway//:hwy",
    ],
)

wick_binary(
    name = "fft_benchmark",
    testonly = True,
    srcs = ["fft_benchmark.cc"],
    tags = ["manual"],
    deps = [
        ":tuned",
        "@google_benchmark//:benchmark_main",
        "@highway//:hwy",
    ],
)

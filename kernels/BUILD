load("//tools/bazel:cc.bzl", "wick_binary", "wick_library", "wick_test")

package(default_visibility = ["//:__subpackages__"])

wick_library(
    name = "base",
    srcs = [
        "float64.cc",
        "workers.cc",
    ],
    hdrs = [
        "float64.h",
        "function_ref.h",
        "index.h",
        "small_float.h",
        "workers.h",
    ],
)

wick_library(
    name = "strided",
    srcs = ["strided.cc"],
    hdrs = ["strided.h"],
    deps = [":base"],
)

wick_test(
    name = "float64_test",
    deps = [":base"],
)

wick_test(
    name = "small_float_test",
    deps = [":base"],
)

wick_test(
    name = "strided_test",
    deps = [":strided"],
)

wick_binary(
    name = "kernels_benchmark",
    srcs = ["kernels_benchmark.cc"],
    tags = ["manual"],
    deps = [
        "//kernels/elementwise",
        "//kernels/moves",
        "//kernels/reduce",
        "@google_benchmark//:benchmark_main",
    ],
)

load("//tools/bazel:cc.bzl", "wick_library", "wick_test")

wick_library(
    name = "differential",
    testonly = True,
    srcs = ["differential.cc"],
    hdrs = [
        "differential.h",
        "test_builder.h",
        "test_layers.h",
    ],
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    deps = [
        "//backends/xnnpack",
        "//optimizer",
        "//portable_ops:registry",
        "//runtime/host:thread_pool",
        "//test/support:call",
        "//test/support:program_builder",
    ],
)

wick_test(
    name = "optimizer_test",
    size = "medium",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":differential",
        "//backends/xnnpack:payload_fbs",
        "//kernels/simd:every_level",
        "//test/support:skipping",
    ],
)

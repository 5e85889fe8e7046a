load("//tools/bazel:cc.bzl", "wick_binary")

wick_binary(
    name = "every_line",
    testonly = True,
    srcs = ["every_line.cc"],
    tags = ["manual"],
    deps = ["//kernels/quantized:random_layers"],
)

cc_library(
    name = "bare_machine",
    srcs = ["bare_machine.c"],
    tags = ["manual"],
    alwayslink = True,
)

wick_binary(
    name = "every_line_on_bare_x86",
    testonly = True,
    srcs = ["every_line.cc"],
    linkopts = [
        "-static",
        "-no-pie",
        "-nostartfiles",
    ],
    tags = ["manual"],
    deps = [
        ":bare_machine",
        "//kernels/quantized:random_layers",
    ],
)

load("//tools/bazel:cc.bzl", "wick_library")

package(default_visibility = ["//:__subpackages__"])

wick_library(
    name = "int8",
    srcs = [
        "dsp.cc",
        "dsp_loops.h",
        "for_speed.h",
        "helium.cc",
        "maps.cc",
        "packed.h",
        "plain.cc",
        "recurrent.cc",
        "steps.cc",
        "tiles.h",
    ],
    hdrs = [
        "int8.h",
        "maps.h",
        "recurrent.h",
        "steps.h",
    ],
    deps = [
        "//kernels:base",
        "//kernels:strided",
    ],
)

load("//tools/bazel:cc.bzl", "wick_library", "wick_test")

package(default_visibility = ["//:__subpackages__"])

wick_library(
    name = "thread_pool",
    srcs = ["thread_pool.cc"],
    hdrs = ["thread_pool.h"],
    deps = [
        ":core_count",
        ":crew",
        "//kernels:base",
        "@pthreadpool",
    ],
)

wick_test(
    name = "thread_pool_test",
    deps = [":thread_pool"],
)

wick_library(
    name = "crew",
    srcs = ["crew.cc"],
    hdrs = ["crew.h"],
    deps = [
        ":os",
        "//kernels:base",
    ],
)

wick_test(
    name = "crew_test",
    deps = [":crew"],
)

wick_library(
    name = "core_count",
    srcs = ["core_count.cc"],
    hdrs = ["core_count.h"],
    deps = ["//kernels:base"],
)

wick_test(
    name = "core_count_test",
    deps = [":core_count"],
)

wick_library(
    name = "out_of_memory",
    hdrs = ["out_of_memory.h"],
    deps = ["//runtime:operator"],
)

wick_library(
    name = "mapped_file",
    srcs = ["mapped_file.cc"],
    hdrs = ["mapped_file.h"],
    deps = [
        ":os",
        "//runtime:operator",
    ],
)

wick_library(
    name = "os",
    srcs = select({
        "@platforms//os:windows": ["os_windows.cc"],
        "//conditions:default": ["os_posix.cc"],
    }),
    hdrs = ["os.h"],
    linkopts = select({
        "@platforms//os:windows": ["-lsynchronization"],
        "//conditions:default": [],
    }),
)

wick_library(
    name = "realigning_program",
    srcs = ["realigning_program.cc"],
    hdrs = ["realigning_program.h"],
    deps = [
        ":mapped_file",
        "//runtime",
    ],
)

wick_library(
    name = "weight_memory",
    srcs = ["weight_memory.cc"],
    hdrs = ["weight_memory.h"],
    deps = [
        ":mapped_file",
        ":os",
        "//runtime",
    ],
)

wick_test(
    name = "weight_memory_test",
    deps = [":weight_memory"],
)

wick_library(
    name = "dataflow",
    srcs = ["dataflow.cc"],
    hdrs = [
        "dataflow.h",
        "places.h",
    ],
    deps = ["//runtime"],
)

wick_library(
    name = "saved_state",
    srcs = ["saved_state.cc"],
    hdrs = ["saved_state.h"],
    deps = ["//runtime"],
)

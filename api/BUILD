load("//tools/bazel:cc.bzl", "wick_library")

wick_library(
    name = "headers",
    hdrs = glob(["include/wick/*.h"]),
    strip_include_prefix = "include",
    visibility = ["//:__subpackages__"],
)

# The API without a table of operators, which a wick_registry supplies.
wick_library(
    name = "implementation",
    srcs = [
        "boundary.h",
        "handles.h",
        "instance.cc",
        "method.cc",
        "program.cc",
        "state.cc",
        "values.cc",
    ],
    visibility = ["//:__subpackages__"],
    deps = [
        ":headers",
        "//backends/optimizer",
        "//backends/xnnpack",
        "//runtime",
        "//runtime/host:dataflow",
        "//runtime/host:mapped_file",
        "//runtime/host:saved_state",
        "//runtime/host:thread_pool",
    ],
)

wick_library(
    name = "wick",
    visibility = ["//:__subpackages__"],
    deps = [
        ":implementation",
        "//portable_ops:registry",
    ],
)

load("//tools/bazel:cc.bzl", "wick_library", "wick_test")

package(default_visibility = [":__subpackages__"])

# What passes are written against.
wick_library(
    name = "graph",
    srcs = [
        "constant_store.cc",
        "evaluate.cc",
        "graph.cc",
        "operand.cc",
        "text.cc",
        "value_writer.cc",
    ],
    hdrs = [
        "constant_store.h",
        "graph.h",
        "value_writer.h",
    ],
    deps = [
        "//portable_ops/support",
        "//runtime/host:dataflow",
        "//runtime/host:mapped_file",
    ],
)

wick_library(
    name = "plans",
    srcs = [
        "graph_plan.cc",
        "lift.cc",
        "memory_plan.cc",
    ],
    hdrs = [
        "graph_plan.h",
        "lift.h",
        "memory_plan.h",
    ],
    deps = [":graph"],
)

wick_library(
    name = "optimizer",
    srcs = ["optimizer.cc"],
    hdrs = ["optimizer.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        ":plans",
        "//backends/optimizer/passes/audio",
        "//backends/optimizer/passes/fusion",
        "//backends/optimizer/passes/general",
        "//backends/optimizer/passes/matrix",
        "//backends/optimizer/passes/xnnpack",
        "//tuned_ops:registry",
    ],
)

wick_library(
    name = "differential",
    testonly = True,
    srcs = ["differential.cc"],
    hdrs = ["differential.h"],
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    deps = [
        ":optimizer",
        "//backends/xnnpack",
        "//portable_ops:registry",
        "//runtime/host:thread_pool",
        "//test/support:call",
    ],
)

wick_test(
    name = "optimizer_test",
    srcs = [
        "general_passes_test.cc",
        "random_graph_test.cc",
    ],
    deps = [":differential"],
)

load("//tools/bazel:cc.bzl", "wick_binary", "wick_library", "wick_test")

package(default_testonly = True)

# Optimizing takes time, so each library gets only as much as it repays.
LIGHTLY_OPTIMIZED = [
    "-O1",
    "-fexceptions",
]

UNOPTIMIZED = [
    "-O0",
    "-U_FORTIFY_SOURCE",
]

wick_library(
    name = "arrays",
    srcs = [
        "array.cc",
        "noise.cc",
    ],
    hdrs = [
        "array.h",
        "noise.h",
        "random.h",
    ],
    copts = ["-fexceptions"],
    deps = [
        "//api:headers",
        "//kernels:base",
    ],
)

wick_library(
    name = "graph",
    srcs = [
        "graph.cc",
        "text.cc",
    ],
    hdrs = ["graph.h"],
    copts = LIGHTLY_OPTIMIZED,
    deps = [":arrays"],
)

wick_library(
    name = "writer",
    srcs = [
        "memory_plan.cc",
        "memory_plan.h",
        "payload.cc",
        "payload.h",
        "writer.cc",
    ],
    hdrs = ["writer.h"],
    copts = LIGHTLY_OPTIMIZED,
    deps = [
        ":graph",
        "//backends/xnnpack:payload_fbs",
        "//test/support:program_builder",
    ],
)

wick_library(
    name = "check",
    srcs = [
        "builder.cc",
        "check.cc",
        "session.cc",
    ],
    hdrs = [
        "builder.h",
        "check.h",
        "session.h",
    ],
    copts = LIGHTLY_OPTIMIZED,
    deps = [
        ":writer",
        "//api:wick",
    ],
)

wick_library(
    name = "campaign",
    srcs = glob(["*_patterns.cc"]) + [
        "campaign.cc",
        "generate.cc",
        "isolate.cc",
        "minimise.cc",
        "torch.cc",
    ],
    hdrs = [
        "campaign.h",
        "generate.h",
        "isolate.h",
        "minimise.h",
        "patterns.h",
        "torch.h",
    ],
    copts = UNOPTIMIZED + ["-fexceptions"],
    deps = [
        ":check",
        "//tools/runner:arrays",
    ],
)

wick_binary(
    name = "run",
    srcs = ["run.cc"],
    copts = UNOPTIMIZED,
    deps = [
        ":campaign",
        "//tools/runner:flags",
    ],
)

wick_test(
    name = "tester_test",
    deps = [":campaign"],
)

wick_test(
    name = "differential_test",
    size = "medium",
    deps = [":campaign"],
)

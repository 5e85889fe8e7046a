load("//tools/bazel:cc.bzl", "wick_library", "wick_test")

wick_library(
    name = "inspect",
    srcs = [
        "command.cc",
        "examine.cc",
        "json_report.cc",
        "memory_plot.cc",
        "text_report.cc",
        "timeline.cc",
    ],
    hdrs = [
        "command.h",
        "report.h",
        "timeline.h",
    ],
    # It only formats a report, so it is built for size.
    copts = [
        "-fexceptions",
        "-Os",
    ],
    visibility = ["//tools:__pkg__"],
    deps = [
        "//api:wick",
        "//backends/xnnpack:graph",
        "//runtime/host:dataflow",
        "//tools/runner:arrays",
        "//tools/runner:flags",
    ],
)

wick_test(
    name = "inspect_test",
    data = ["//test/api:testdata/named.pte"],
    deps = [
        ":inspect",
        "//test/api:support",
        "//test/support:skipping",
    ],
)

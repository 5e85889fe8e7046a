load("//tools/bazel:cc.bzl", "wick_binary", "wick_library", "wick_test")
load("//tools/bazel:operators.bzl", "wick_operator_test", "wick_registry")

exports_files(["exported.tar.gz"])

genrule(
    name = "unpack",
    srcs = [
        "direct.tar.gz",
        "exported.tar.gz",
    ],
    outs = ["cases.tar"],
    cmd = "cat $(SRCS) | gzip -d >$@",
    visibility = ["//test:__subpackages__"],
)

wick_library(
    name = "cases",
    testonly = True,
    srcs = ["cases.cc"],
    hdrs = ["cases.h"],
    copts = ["-fexceptions"],
    data = ["cases.tar"],
    visibility = ["//:__subpackages__"],
    deps = ["//tools/runner:arrays"],
)

wick_library(
    name = "check_call",
    testonly = True,
    srcs = ["check_call.cc"],
    hdrs = ["check_call.h"],
    copts = ["-fexceptions"],
    visibility = ["//test:__subpackages__"],
    deps = [
        ":cases",
        "//api:wick",
        "//tools/runner:arrays",
        "@googletest//:gtest",
    ],
)

wick_test(
    name = "cases_test",
    size = "medium",
    args = ["--gtest_brief=1"],
    deps = [
        ":cases",
        ":check_call",
        "//api:wick",
    ],
)

wick_registry(
    name = "registry",
    function = "portable_operators",
    libraries = ["//portable_ops"],
)

wick_library(
    name = "operator_table",
    srcs = ["operator_table.cc"],
    hdrs = ["operator_table.h"],
    deps = [":registry"],
)

wick_binary(
    name = "list_operators",
    srcs = ["list_operators.cc"],
    deps = [":operator_table"],
)

wick_test(
    name = "registry_test",
    data = [
        "schemas.txt",
        "unit_tested.txt",
        "//docs:operators.md",
    ],
    deps = [
        ":cases",
        ":operator_table",
        "//tools/runner:arrays",
    ],
)

wick_operator_test(
    name = "random_results_test",
    libraries = ["//portable_ops/creation"],
)

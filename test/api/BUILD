load("//tools/bazel:cc.bzl", "wick_library", "wick_test")

exports_files(glob(["testdata/*"]))

wick_library(
    name = "support",
    testonly = True,
    srcs = ["support.cc"],
    hdrs = ["support.h"],
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
        "-fexceptions",
    ],
    visibility = ["//:__subpackages__"],
    deps = [
        "//api:wick",
        "//test/conformance:cases",
        "//test/support:program_builder",
        "//tools/runner:arrays",
    ],
)

wick_test(
    name = "api_test",
    srcs = [
        "control_flow_test.cc",
        "in_place_test.cc",
        "loading_test.cc",
        "names_test.cc",
        "running_test.cc",
        "state_test.cc",
    ],
    data = glob(["testdata/*"]),
    deps = [":support"],
)

wick_test(
    name = "threads_test",
    deps = [":support"],
)

wick_test(
    name = "unloading_test",
    data = ["//api:libwick.so"],
    env = {"WICK_LIBRARY": "$(rootpath //api:libwick.so)"},
    tags = ["no-sanitizers"],
    target_compatible_with = ["@platforms//os:linux"],
    deps = [":support"],
)

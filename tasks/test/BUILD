load("//test/safety:fuzzer.bzl", "wick_fuzzer")
load("//tools/bazel:cc.bzl", "wick_library", "wick_test")

package(
    default_testonly = True,
    default_visibility = ["//:__subpackages__"],
)

filegroup(
    name = "samples",
    srcs = glob(["samples/*"]),
)

wick_library(
    name = "support",
    hdrs = ["support.h"],
    data = glob(["seeds/*/*"]) + [":samples"],
    deps = [
        "//tasks/base",
        "@googletest//:gtest",
    ],
)

wick_test(
    name = "api_test",
    deps = [
        ":support",
        "//api:wick",
        "//tasks",
    ],
)

wick_library(
    name = "targets",
    srcs = ["targets.cc"],
    hdrs = ["targets.h"],
    deps = [
        "//tasks/chat:prompter",
        "//tasks/speech:audio",
    ],
)

wick_test(
    name = "damage_test",
    deps = [
        ":support",
        ":targets",
    ],
)

wick_library(
    name = "fuzzer_main",
    srcs = ["fuzzer.cc"],
    deps = [":targets"],
)

wick_fuzzer(
    name = "fuzzer",
    library = ":fuzzer_main",
    tags = ["manual"],
)

sh_test(
    name = "examples_test",
    size = "small",
    srcs = ["examples_test.sh"],
    data = [
        ":samples",
        "//examples/c:chat",
        "//examples/c:transcribe",
    ],
)

sh_test(
    name = "exported_symbols_test",
    size = "small",
    srcs = ["exported_symbols_test.sh"],
    data = [
        "//tasks:include/wick/tasks.h",
        "//tasks:libwick_tasks.so",
        "//tasks:static",
    ],
    tags = ["no-sanitizers"],
    target_compatible_with = ["@platforms//os:linux"],
)

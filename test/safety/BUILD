load("//tools/bazel:cc.bzl", "wick_binary", "wick_library", "wick_test")
load(":fuzzer.bzl", "wick_fuzzer")

package(default_testonly = True)

SEEDS = [
    "//examples/denoise:noisy.wav",
    "//test/api:testdata/bundled.bpte",
    "//test/conformance:cases.tar",
]

wick_library(
    name = "targets",
    srcs = [
        "damage.cc",
        "exercise.cc",
        "exercise.h",
        "operator_call.cc",
        "operator_call.h",
        "operator_seeds.cc",
        "spelling.h",
        "targets.cc",
    ],
    hdrs = [
        "damage.h",
        "targets.h",
    ],
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
        "-fexceptions",
    ],
    data = SEEDS,
    deps = [
        "//api:wick",
        "//optimizer",
        "//portable_ops/support",
        "//runtime/host:saved_state",
        "//test/api:support",
        "//tools/runner",
    ],
)

wick_test(
    name = "damage_test",
    size = "medium",
    data = glob(["regressions/*/*"]),
    deps = [":targets"],
)

wick_library(
    name = "fuzzer_main",
    srcs = ["fuzzer.cc"],
    copts = ["-fexceptions"],
    deps = [":targets"],
)

wick_fuzzer(
    name = "fuzzer",
    data = SEEDS,
    library = ":fuzzer_main",
    tags = ["manual"],
)

wick_test(
    name = "memory_test",
    size = "medium",
    srcs = [
        "counted_memory.cc",
        "counted_memory.h",
        "memory_test.cc",
    ],
    linkopts = ["-Wl,--wrap=mmap,--wrap=munmap"],
    # They have an allocator of their own, and cannot run in a small address space.
    tags = ["no-sanitizers"],
    target_compatible_with = ["@platforms//os:linux"],
    deps = [
        "//test/api:support",
        "@XNNPACK",
    ],
)

wick_binary(
    name = "load_time",
    srcs = ["load_time.cc"],
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    deps = ["//test/api:support"],
)

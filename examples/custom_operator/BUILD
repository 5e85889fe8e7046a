# In a workspace of your own, Wick's labels start with @wick.
load("//tools/bazel:defs.bzl", "wick_operator_library", "wick_registry")

wick_operator_library(
    name = "mu_law",
    srcs = ["mu_law.cc"],
)

wick_registry(
    name = "registry",
    libraries = [
        ":mu_law",
        "//:operators",
    ],
    models = ["model.pte"],
)

cc_binary(
    name = "custom_operator",
    srcs = ["main.cc"],
    data = ["model.pte"],
    deps = [
        ":registry",
        "//:wick_without_operators",
    ],
)

cc_test(
    name = "mu_law_test",
    size = "small",
    srcs = ["mu_law_test.cc"],
    data = ["model.pte"],
    deps = [
        ":registry",
        "//:wick_without_operators",
        "@googletest//:gtest_main",
    ],
)

load("//tools/bazel:cc.bzl", "wick_library", "wick_test")

wick_library(
    name = "header",
    hdrs = ["wick/firmware.h"],
    strip_include_prefix = ".",
    deps = ["//api:headers"],
)

wick_library(
    name = "model",
    srcs = ["model.cc"],
    hdrs = ["model.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        ":header",
        "//runtime",
    ],
)

# Without a table of operators, which a wick_registry supplies.
wick_library(
    name = "firmware",
    srcs = ["firmware.cc"],
    visibility = ["//:__subpackages__"],
    deps = [":model"],
)

wick_test(
    name = "firmware_test",
    deps = [
        ":firmware",
        "//examples/firmware:keywords",
        "//portable_ops:registry",
        "//tools/firmware:codes",
    ],
)

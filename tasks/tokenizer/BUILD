load("//tools/bazel:cc.bzl", "wick_library", "wick_test")

package(default_visibility = ["//tasks:__subpackages__"])

wick_library(
    name = "tokenizer",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//tasks/base",
        "@pcre2",
    ],
)

wick_test(
    name = "tokenizer_test",
    deps = [
        ":tokenizer",
        "//tasks/test:support",
    ],
)

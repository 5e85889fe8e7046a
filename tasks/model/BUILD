load("//tools/bazel:cc.bzl", "wick_library", "wick_test")

package(default_visibility = ["//tasks:__subpackages__"])

wick_library(
    name = "model",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//tasks:header",
        "//tasks/base",
        "//tasks/tokenizer",
        "@highway//:hwy",
    ],
)

wick_test(
    name = "sampler_test",
    deps = [
        ":model",
        "//tasks/test:support",
    ],
)

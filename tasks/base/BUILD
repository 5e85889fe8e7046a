load("//tools/bazel:cc.bzl", "wick_library")

package(default_visibility = ["//tasks:__subpackages__"])

wick_library(
    name = "base",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//api:headers",
        "@highway//:hwy",
        "@nlohmann_json",
        "@utf8proc",
    ],
)

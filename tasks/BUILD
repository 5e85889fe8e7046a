load("//tools/bazel:cc.bzl", "wick_library")
load("//tools/bazel:sealed.bzl", "sealed_shared_library", "sealed_static_library")

package(default_visibility = ["//:__subpackages__"])

exports_files(["include/wick/tasks.h"])

wick_library(
    name = "header",
    hdrs = ["include/wick/tasks.h"],
    strip_include_prefix = "include",
    deps = ["//api:headers"],
)

# It calls the functions of wick.h, and leaves it to its user to link them.
wick_library(
    name = "tasks",
    srcs = [
        "boundary.h",
        "chat_api.cc",
        "tokenizer_api.cc",
        "transcriber_api.cc",
    ],
    linkopts = select({
        "@platforms//os:linux": ["-pthread"],
        "//conditions:default": [],
    }),
    deps = [
        ":header",
        "//tasks/base",
        "//tasks/chat",
        "//tasks/model",
        "//tasks/speech",
    ],
    alwayslink = True,
)

sealed_shared_library(
    name = "libwick_tasks.so",
    beside = ["//api:libwick.so"],
    exported_prefix = "wick_",
    deps = [":tasks"],
)

sealed_static_library(
    name = "static",
    out = "sealed/libwick_tasks.a",
    header = "include/wick/tasks.h",
    deps = [":tasks"],
)

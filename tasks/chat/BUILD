load("//tools/bazel:cc.bzl", "wick_library", "wick_test")

package(default_visibility = ["//tasks:__subpackages__"])

wick_library(
    name = "chat_template",
    srcs = ["chat_template.cc"],
    hdrs = ["chat_template.h"],
    # Minja casts dynamically, lets a template's integers overflow, and runs once for a reply.
    copts = [
        "-frtti",
        "-fwrapv",
        "-Os",
    ],
    deps = [
        "//tasks/base",
        "@minja",
    ],
)

wick_library(
    name = "prompter",
    srcs = ["prompter.cc"],
    hdrs = ["prompter.h"],
    deps = [
        ":chat_template",
        "//tasks/tokenizer",
    ],
)

wick_library(
    name = "chat",
    srcs = [
        "chat.cc",
        "reply.cc",
    ],
    hdrs = [
        "chat.h",
        "reply.h",
        "stop_strings.h",
    ],
    deps = [
        ":prompter",
        "//tasks/base",
        "//tasks/model",
        "//tasks/tokenizer",
    ],
)

wick_test(
    name = "prompter_test",
    deps = [
        ":prompter",
        "//tasks/test:support",
    ],
)

wick_test(
    name = "stop_strings_test",
    deps = [":chat"],
)

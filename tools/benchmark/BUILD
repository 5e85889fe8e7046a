load("//tools/bazel:cc.bzl", "wick_binary")

wick_binary(
    name = "chat_loop",
    srcs = ["chat_loop.cc"],
    deps = [
        "//api:wick",
        "//tasks",
    ],
)

load(":cc.bzl", "wick_binary")

wick_binary(
    name = "write_registry",
    srcs = ["write_registry.cc"],
    visibility = ["//visibility:public"],
    deps = ["//schema"],
)

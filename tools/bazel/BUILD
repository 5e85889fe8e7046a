load(":cc.bzl", "wick_binary")

exports_files(["seal_archive.sh"])

wick_binary(
    name = "write_registry",
    srcs = ["write_registry.cc"],
    visibility = ["//visibility:public"],
    deps = [
        "//schema",
        "//schema:bundle",
    ],
)

load("//tools/bazel:cc.bzl", "wick_library")

package(default_visibility = ["//:__subpackages__"])

# What operators and backends are written against.
wick_library(
    name = "operator",
    srcs = [
        "context.cc",
        "operator.cc",
        "scalar_type.cc",
        "status.cc",
        "tensor.cc",
        "value.cc",
    ],
    hdrs = [
        "backend.h",
        "context.h",
        "operator.h",
        "plan.h",
        "registry.h",
        "scalar_type.h",
        "status.h",
        "tensor.h",
        "value.h",
    ],
    deps = ["//kernels:base"],
)

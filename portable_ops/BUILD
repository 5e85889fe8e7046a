load("//tools/bazel:cc.bzl", "wick_library")
load("//tools/bazel:operators.bzl", "wick_registry")

package(default_visibility = ["//:__subpackages__"])

# Everything but linear algebra, special functions, torchvision's operators and the integer layers of firmware.
wick_library(
    name = "common",
    deps = [
        "//portable_ops/creation",
        "//portable_ops/elementwise",
        "//portable_ops/fft",
        "//portable_ops/indexing",
        "//portable_ops/llama",
        "//portable_ops/matrix",
        "//portable_ops/nn",
        "//portable_ops/prim",
        "//portable_ops/quantized",
        "//portable_ops/recurrent",
        "//portable_ops/reduce",
        "//portable_ops/shape",
        "//portable_ops/sort",
    ],
)

wick_library(
    name = "portable_ops",
    deps = [
        ":common",
        "//portable_ops/cortex_m",
        "//portable_ops/int8",
        "//portable_ops/linalg",
        "//portable_ops/special",
        "//portable_ops/vision",
    ],
)

wick_registry(
    name = "registry",
    libraries = [":portable_ops"],
    models = ["//:models"],
)

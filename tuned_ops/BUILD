load("//tools/bazel:cc.bzl", "wick_test")
load("//tools/bazel:operators.bzl", "wick_registry")

# On hosts these take the place of the portable operators of the same name.
wick_registry(
    name = "registry",
    function = "tuned_operators",
    libraries = [
        "//tuned_ops/convolution",
        "//tuned_ops/copies",
        "//tuned_ops/elementwise",
        "//tuned_ops/fft",
        "//tuned_ops/images",
        "//tuned_ops/matrix",
        "//tuned_ops/recurrent",
        "//tuned_ops/reduce",
    ],
    visibility = ["//optimizer:__subpackages__"],
)

wick_test(
    name = "agreement_test",
    deps = [
        ":registry",
        "//kernels/simd:every_level",
        "//portable_ops:registry",
        "//test/support:call",
    ],
)

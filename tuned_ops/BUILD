load("//tools/bazel:operators.bzl", "wick_registry")

# On hosts these take the place of the portable operators of the same name. Only passes can call the wick:: ones.
wick_registry(
    name = "registry",
    function = "tuned_operators",
    libraries = [
        "//tuned_ops/fft",
        "//tuned_ops/matrix",
        "//tuned_ops/views",
    ],
    visibility = ["//backends/optimizer:__subpackages__"],
)

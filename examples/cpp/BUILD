cc_binary(
    name = "denoise",
    srcs = ["denoise.cc"],
    args = ["$(rootpath //examples/denoise:denoiser.pte)"],
    copts = [
        "-std=c++17",
        "-Wall",
        "-Wextra",
    ],
    data = ["//examples/denoise:denoiser.pte"],
    deps = ["//api:wick"],
)

sh_test(
    name = "denoise_test",
    size = "small",
    srcs = ["//examples/denoise:quieter_test.sh"],
    args = [
        "$(rootpath :denoise)",
        "$(rootpath //examples/denoise:denoiser.pte)",
    ],
    data = [
        ":denoise",
        "//examples/denoise:denoiser.pte",
    ],
)

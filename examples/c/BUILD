cc_binary(
    name = "denoise",
    srcs = ["denoise.c"],
    args = ["$(rootpath //examples/denoise:denoiser.pte)"],
    copts = [
        "-std=c99",
        "-Wall",
        "-Wextra",
        "-pedantic",
    ],
    data = ["//examples/denoise:denoiser.pte"],
    linkopts = ["-lm"],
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

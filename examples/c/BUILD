COPTS = [
    "-std=c99",
    "-Wall",
    "-Wextra",
    "-pedantic",
]

cc_binary(
    name = "denoise",
    srcs = ["denoise.c"],
    args = ["$(rootpath //examples/denoise:denoiser.pte)"],
    copts = COPTS,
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

[cc_binary(
    name = name,
    srcs = [name + ".c"],
    copts = COPTS,
    visibility = ["//tasks/test:__pkg__"],
    deps = [
        "//:tasks",
        "//api:wick",
    ],
) for name in [
    "chat",
    "transcribe",
]]

package(default_visibility = ["//:__subpackages__"])

exports_files(["emulate"])

cc_library(
    name = "board",
    srcs = [
        "meters.c",
        "semihosting.c",
        "startup.c",
    ],
    hdrs = ["board.h"],
    additional_linker_inputs = ["mps2.ld"],
    copts = [
        "-Wall",
        "-Wextra",
    ],
    linkopts = [
        "-nostartfiles",
        "-T$(location mps2.ld)",
    ],
    tags = ["manual"],
    alwayslink = True,
)

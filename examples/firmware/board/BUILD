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
    # Where the boards other than the MPS2 with an M4 or an M7 have their memory.
    linkopts = select({
        "//tools/firmware/cpus:is_cortex-m33": ["-Wl,--defsym=flash_start=0x10000000,--defsym=ram_start=0x38000000"],
        "//tools/firmware/cpus:is_cortex-m55": ["-Wl,--defsym=ram_start=0x21000000"],
        "//tools/firmware/cpus:is_rv32imac": ["-Wl,--defsym=flash_start=0x80000000,--defsym=ram_start=0x80400000"],
        "//conditions:default": [],
    }) + [
        "-nostartfiles",
        "-T$(location mps2.ld)",
    ],
    tags = ["manual"],
    alwayslink = True,
)

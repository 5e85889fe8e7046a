# The archive for apps that do not build with Bazel.
genrule(
    name = "sdk",
    srcs = [
        "wick.pc",
        "wickConfig.cmake",
        "wickConfigVersion.cmake",
        "//:LICENSE",
        "//:THIRD_PARTY_NOTICES.md",
        "//api:include/wick/module.h",
        "//api:include/wick/wick.h",
        "//api:libwick.so",
        "//api:static",
        "//tools:executor_runner",
        "//tools:wick_inspect",
    ],
    outs = ["wick-sdk.tar.gz"],
    cmd = "STRIP=$(STRIP) $(execpath pack.sh) $@ $(SRCS)",
    target_compatible_with = ["@platforms//os:linux"],
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
    tools = ["pack.sh"],
)

# Wick's public targets. With the rules in tools/bazel/defs.bzl, they are all that another workspace needs.
package(default_visibility = ["//visibility:public"])

exports_files([
    ".clang-tidy",
    "LICENSE",
    "THIRD_PARTY_NOTICES.md",
])

# --//:models=LABEL leaves in //:wick, and in all that is built from it, only the operators of those .pte files.
label_flag(
    name = "models",
    build_setting_default = ":no_models",
)

filegroup(
    name = "no_models",
    visibility = ["//visibility:private"],
)

# wick/wick.h and wick/module.h, with every operator.
alias(
    name = "wick",
    actual = "//api:wick",
)

# The same, for an app that links a wick_registry of its own.
alias(
    name = "wick_without_operators",
    actual = "//api:implementation",
)

# wick/tasks.h, for chat and transcription. An app links it with //:wick or //:wick_without_operators.
alias(
    name = "tasks",
    actual = "//tasks",
)

# Wick's operators, for the libraries of a wick_registry.
alias(
    name = "operators",
    actual = "//portable_ops",
)

# wick/firmware.h, for microcontrollers. Every wick_firmware has it.
alias(
    name = "firmware",
    actual = "//api/firmware",
)

# wick/operator.h. Every wick_operator_library has it.
alias(
    name = "custom_operator",
    actual = "//api/custom_operator",
)

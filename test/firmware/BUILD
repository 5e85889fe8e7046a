load("//tools/bazel:cc.bzl", "wick_library")
load("//tools/bazel:defs.bzl", "wick_firmware")
load("//tools/firmware:toolchain.bzl", "CPUS")

BOARD = ["//examples/firmware/board"]

CODES = [
    "int8",
    "int16",
    "int32",
]

# The images that .ci/firmware_size measures. Naming only some libraries saves compiling the rest.
LIBRARIES = [
    "//portable_ops/elementwise",
    "//portable_ops/fft",
    "//portable_ops/matrix",
    "//portable_ops/nn",
    "//portable_ops/shape",
]

TEN_OPERATORS = [
    "aten::_fft_r2c.out",
    "aten::_softmax.out",
    "aten::add.out",
    "aten::addmm.out",
    "aten::cat.out",
    "aten::convolution.out",
    "aten::max_pool2d_with_indices.out",
    "aten::mul.out",
    "aten::permute_copy.out",
    "aten::relu.out",
]

[wick_firmware(
    name = name + ".elf",
    srcs = [source],
    dtypes = ["float32"],
    libraries = LIBRARIES if operators else [],
    messages = name == "core_with_messages",
    operators = operators,
    deps = BOARD,
) for name, source, operators in [
    ("empty", "empty.c", []),
    ("core", "load_and_run.c", []),
    ("core_with_messages", "load_and_run.c", []),
    (
        "add",
        "load_and_run.c",
        ["aten::add.out"],
    ),
    ("ten_operators", "load_and_run.c", TEN_OPERATORS),
]]

# The images that .ci/checks/firmware runs.
wick_firmware(
    name = "case_runner.elf",
    srcs = ["case_runner.c"],
    deps = BOARD,
)

[wick_firmware(
    name = "int8_on_%s.elf" % cpu,
    testonly = True,
    srcs = ["int8_on_board.cc"],
    copts = ["-std=c++20"],
    cpu = cpu,
    dtypes = CODES,
    libraries = [],
    messages = False,
    deps = BOARD + [":int8_layers"],
) for cpu in [
    "cortex-m4",
    "cortex-m7",
    "cortex-m33",
    "cortex-m55",
]]

# The images that .ci/checks/tiny_models runs.
CLASSIFIER = [
    "wick_int8::avg_pool2d.out",
    "wick_int8::conv2d.out",
    "wick_int8::linear.out",
    "wick_int8::softmax.out",
]

NETWORKS = {
    "ad": ["wick_int8::linear.out"],
    "kws": CLASSIFIER + ["wick_int8::depthwise_conv2d.out"],
    "resnet": CLASSIFIER + [
        "aten::permute_copy.out",
        "wick_int8::add.out",
    ],
    "vww": CLASSIFIER + [
        "aten::permute_copy.out",
        "wick_int8::depthwise_conv2d.out",
    ],
}

[wick_firmware(
    name = "%s_on_%s.elf" % (network, cpu),
    srcs = ["model_runner.c"],
    cpu = cpu,
    dtypes = CODES,
    libraries = [
        "//portable_ops/int8",
        "//portable_ops/shape",
    ],
    messages = False,
    operators = operators,
    deps = BOARD,
) for network, operators in NETWORKS.items() for cpu in CPUS]

# Whole families of operators, none of which may link float64 arithmetic.
wick_firmware(
    name = "without_float64.elf",
    srcs = ["model_runner.c"],
    dtypes = CODES + [
        "bool",
        "complex64",
        "float32",
        "int64",
        "uint8",
    ],
    libraries = LIBRARIES + [
        "//portable_ops/cortex_m",
        "//portable_ops/indexing",
        "//portable_ops/int8",
        "//portable_ops/llama",
        "//portable_ops/quantized",
        "//portable_ops/recurrent",
        "//portable_ops/reduce",
    ],
    deps = BOARD,
)

wick_library(
    name = "int8_layers",
    testonly = True,
    srcs = ["int8_layers.cc"],
    hdrs = ["int8_layers.h"],
    visibility = ["//portable_ops/int8:__pkg__"],
    deps = ["//kernels/int8"],
)

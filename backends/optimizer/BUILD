load("//tools/bazel:cc.bzl", "wick_library", "wick_test")
load("//tools/bazel:operators.bzl", "wick_registry")

package(default_visibility = [":__subpackages__"])

# What passes are written against.
wick_library(
    name = "graph",
    srcs = [
        "evaluate.cc",
        "graph.cc",
        "operand.cc",
        "text.cc",
        "value_writer.cc",
    ],
    hdrs = [
        "constant_store.h",
        "graph.h",
        "value_writer.h",
    ],
    deps = [
        "//portable_ops/support",
        "//runtime/host:dataflow",
        "//runtime/host:mapped_file",
        "//runtime/host:weight_memory",
    ],
)

wick_library(
    name = "plans",
    srcs = [
        "graph_plan.cc",
        "lift.cc",
        "memory_plan.cc",
        "places.h",
        "stretches.cc",
    ],
    hdrs = [
        "graph_plan.h",
        "lift.h",
        "memory_plan.h",
        "stretches.h",
    ],
    deps = [":graph"],
)

# The portable operators that passes insert. An app that links only its models' operators may have none of them.
wick_registry(
    name = "inserted_operators",
    function = "inserted_operators",
    libraries = ["//portable_ops:common"],
    operators = [
        "aten::_softmax.out",
        "aten::_to_copy.out",
        "aten::abs.out",
        "aten::add.Scalar_out",
        "aten::add.out",
        "aten::bmm.out",
        "aten::cat.out",
        "aten::ceil.out",
        "aten::clamp.out",
        "aten::clone.out",
        "aten::constant_pad_nd.out",
        "aten::cos.out",
        "aten::div.out",
        "aten::elu.out",
        "aten::exp.out",
        "aten::expand_copy.out",
        "aten::floor.out",
        "aten::gelu.out",
        "aten::hardswish.out",
        "aten::index_put_",
        "aten::leaky_relu.out",
        "aten::linear.out",
        "aten::log.out",
        "aten::maximum.out",
        "aten::mean.out",
        "aten::minimum.out",
        "aten::mm.out",
        "aten::mul.out",
        "aten::neg.out",
        "aten::permute_copy.out",
        "aten::pow.Tensor_Scalar_out",
        "aten::relu.out",
        "aten::rsqrt.out",
        "aten::sigmoid.out",
        "aten::sin.out",
        "aten::slice_copy.Tensor_out",
        "aten::sqrt.out",
        "aten::squeeze_copy.dims_out",
        "aten::sub.out",
        "aten::tanh.out",
        "aten::unsqueeze_copy.out",
        "aten::view_copy.out",
        "aten::where.self_out",
    ],
)

wick_library(
    name = "optimizer",
    srcs = ["optimizer.cc"],
    hdrs = ["optimizer.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        ":inserted_operators",
        ":plans",
        "//backends/optimizer/passes/audio",
        "//backends/optimizer/passes/fusion",
        "//backends/optimizer/passes/general",
        "//backends/optimizer/passes/matrix",
        "//backends/optimizer/passes/xnnpack",
        "//tuned_ops:registry",
    ],
)

wick_library(
    name = "differential",
    testonly = True,
    srcs = ["differential.cc"],
    hdrs = ["differential.h"],
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    deps = [
        ":optimizer",
        "//backends/xnnpack",
        "//portable_ops:registry",
        "//runtime/host:thread_pool",
        "//test/support:call",
    ],
)

wick_test(
    name = "optimizer_test",
    srcs = [
        "general_passes_test.cc",
        "random_graph_test.cc",
    ],
    deps = [":differential"],
)

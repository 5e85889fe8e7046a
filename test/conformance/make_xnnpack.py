#!/usr/bin/env python3
"""Makes the cases that are delegated to XNNPACK.

Each row of CASES names the node kinds, datatypes and portable operators it is there for, and fails if the decoded
file lacks one. A quantized case's reference is the converted PyTorch graph. Another --seed draws other values.
"""

from __future__ import annotations

import re
import sys
import tempfile
from collections.abc import Callable, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.serialization.xnnpack_graph_serialize import XNNHeader
from executorch.exir import ExecutorchBackendConfig as Config
from executorch.exir._serialize._flatbuffer import _flatc_decompile
from executorch.exir._serialize._program import deserialize_pte_binary
from executorch.exir.passes.external_constants_pass import delegate_external_constants_pass_unlifted
from make_programs import (
    Case,
    Inputs,
    Net,
    Q,
    batch,
    channels_last,
    draws,
    main,
    mlp,
    operators_of,
    pt2e,
    signed,
    sized,
    small_cnn,
    unplanned,
)
from torch import Tensor, cond, nn, randn
from torch.export import Dim
from torchao.quantization import Int8DynamicActivationIntxWeightConfig, PerAxis, PerGroup, quantize_

Convert = Callable[[Case, nn.Module], nn.Module]
IMAGE = (2, 4, 7, 6)
PER_TENSOR, PER_CHANNEL = pt2e(), pt2e(is_per_channel=True)


def contents_of(lowered: Any) -> set[str]:
    """The payloads' node kinds and datatypes, and the operators that were left outside."""
    found = operators_of(lowered)
    schema = resources.files("executorch.backends.xnnpack.serialization") / "schema.fbs"
    with tempfile.TemporaryDirectory() as scratch:
        graph = Path(scratch) / "graph.bin"
        for payload in deserialize_pte_binary(lowered.buffer).program.backend_delegate_data:
            header = XNNHeader.from_bytes(payload.data[: XNNHeader.EXPECTED_LENGTH])
            graph.write_bytes(payload.data[header.flatbuffer_offset :][: header.flatbuffer_size])
            _flatc_decompile(scratch, str(schema), str(graph), ["--raw-binary"])
            found.update(
                re.findall(r'(?:"xnode_union_type": "XNN|xnn_datatype_)(\w+)', graph.with_suffix(".json").read_text())
            )
    return found


def fp32(about: str, model: Any, uses: str, *shapes: Sequence[int], **more: Any) -> Case:
    return Case(about, model, draws(*shapes), uses, **more)


def each(about: str, functions: dict[str, Callable[[Tensor], Tensor]], positive: bool = False) -> Case:
    """Applies each function, named by the node it should become, to one input of an odd length."""
    calls = [(torch.rand(3, 13) * 9 + 0.01 if positive else randn(3, 13) * 3,)]
    return Case(about, lambda x: [function(x) for function in functions.values()], calls, " ".join(functions))


def options_for(dtype: torch.dtype) -> dict[str, Any]:
    """bfloat16 is delegated only on request."""
    return {"partitioner": [XnnpackPartitioner(enable_bf16=True)]} if dtype == torch.bfloat16 else {}


def narrow(dtype: torch.dtype, about: str, model: Any, uses: str, *shapes: Sequence[int]) -> Case:
    """A 16-bit float case."""
    model = model.to(dtype) if isinstance(model, nn.Module) else model
    return Case(about, model, draws(*shapes, dtype=dtype), uses, options=options_for(dtype))


def static(convert: Convert, about: str, model: Any, uses: str, *shapes: Sequence[int], steps: float = 1) -> Case:
    return Case(about, model, draws(*shapes), uses, convert=convert, steps=steps)


def level(*shapes: Sequence[int]) -> list[Inputs]:
    """Inputs whose rows all span one range, so PyTorch's scale per tensor equals XNNPACK's per row or image."""
    calls = [(randn(shape).clamp(-1.5, 2.25),) for shape in shapes]
    for (x,) in calls:
        x[..., 0], x[..., -1] = -1.5, 2.25
    return calls


def dynamic(about: str, model: Any, uses: str, *shapes: Sequence[int], **settings: Any) -> Case:
    convert = pt2e(is_dynamic=True, is_per_channel=True, **settings)
    return Case(about, model, level(*shapes), f"Convert qdint8 {uses}", convert=convert, steps=1)


def per_token(
    about: str,
    model: nn.Module,
    uses: str,
    weights: torch.dtype,
    granularity: Any,
    *shapes: Sequence[int],
    dims: Any = None,
    dtype: torch.dtype = torch.float32,
    steps: float = 1,
) -> Case:
    """torchao's recipe for language models. The rows of the inputs differ widely in range."""

    def convert(_: Case, module: nn.Module) -> nn.Module:
        quantize_(module, Int8DynamicActivationIntxWeightConfig(weight_dtype=weights, weight_granularity=granularity))
        return module

    calls = [((randn(shape) * (torch.rand(*shape[:-1], 1) * 3 + 0.1)).to(dtype),) for shape in shapes]
    return Case(
        about,
        model.to(dtype),
        calls,
        f"Convert FullyConnected qdint8 {uses}",
        dims,
        options=options_for(dtype),
        convert=convert,
        steps=steps,
    )


def in_ptd(quantize: Convert | None = None) -> Convert:
    def convert(case: Case, module: nn.Module) -> nn.Module:
        tagged = case.export(quantize(case, module) if quantize else module).module()
        delegate_external_constants_pass_unlifted(tagged, lambda node: "weights")
        return tagged

    return convert


def weight(*shape: int) -> nn.Parameter:
    return nn.Parameter(randn(shape) / 2)


def with_statistics(norm: nn.Module) -> nn.Module:
    for values in (norm.running_mean, norm.running_var, norm.weight.data, norm.bias.data):
        values.uniform_(0.5, 1.5)
    return norm


def prelu(channels: int) -> nn.Module:
    layer = nn.PReLU(channels)
    layer.weight.data.normal_()
    return layer


def two_convolutions(body: Callable[..., Any]) -> Net:
    return Net(body, a=nn.Conv2d(4, 3, 3, padding=1), b=nn.Conv2d(4, 3, 1))


def concatenations(a: Tensor, b: Tensor, c: Tensor, d: Tensor, e: Tensor) -> Any:
    return torch.cat([a, b]), torch.cat([c, a, b], 1), torch.cat([d, c, b, a], -1), torch.cat([a, b, c, d, e], 1)


def int8_pooling(codes: Tensor) -> Tensor:
    parameters = (0.125, 5, -128, 127, torch.int8)
    return Q.quantize_per_tensor(F.max_pool2d(Q.dequantize_per_tensor(codes, *parameters), 2), *parameters)


def shared_weights() -> Case:
    layer = nn.Linear(6, 5)
    model = {
        "prefill": Net(lambda m, x: m.layer(x).relu(), layer=layer),
        "decode": Net(lambda m, x: m.layer(x).tanh(), layer=layer),
    }
    calls = [("prefill", randn(4, 6)), ("decode", randn(1, 6)), ("prefill", randn(4, 6))]
    return Case("two methods' payloads name the same weights", model, calls, "FullyConnected")


def one_key_three_packings() -> Case:
    a = weight(4, 4)
    b, c = (nn.Parameter(a.detach().reshape(shape).clone()) for shape in [(4, 4), (2, 8)])
    model = Net(
        lambda m, x: (F.linear(x, m.a), F.linear(x, m.b, m.bias), F.linear(x.view(1, 8), m.c)),
        a=a,
        b=b,
        c=c,
        bias=weight(4),
    )
    return Case("equal bytes have one key, whatever their shape or bias", model, draws([2, 4]), "FullyConnected")


def images() -> dict[str, Any]:
    return {
        "calls": sized((2, 4, 6, 6), (1, 4, 4, 9), (3, 4, 12, 12), (2, 4, 5, 4)),
        "dynamic": [{**batch(3), 2: Dim("height", min=4, max=12), 3: Dim("width", min=4, max=12)}],
    }


CASES: dict[str, Callable[[], Case]] = {
    "fp32/sign_and_rounding": lambda: each(
        "exact unary nodes",
        {"Abs": torch.abs, "Negate": torch.neg, "Floor": torch.floor, "Ceiling": torch.ceil, "Square": lambda x: x**2},
    ),
    "fp32/roots_and_log": lambda: each(
        "nodes for positive inputs",
        {"SquareRoot": torch.sqrt, "ReciprocalSquareRoot": torch.rsqrt, "Log": torch.log},
        positive=True,
    ),
    "fp32/exponentials": lambda: each(
        "nodes built on exp", {"Exp": torch.exp, "Sigmoid": torch.sigmoid, "Tanh": torch.tanh}
    ),
    "fp32/sin_cos": lambda: each("sine and cosine", {"Sin": torch.sin, "Cos": torch.cos}),
    "fp32/activations": lambda: each(
        "activations, two with a parameter",
        {"Hardswish": F.hardswish, "LeakyReLU": lambda x: F.leaky_relu(x, 0.3), "ELU": lambda x: F.elu(x, 0.7)},
    ),
    "fp32/gelu": lambda: each("GELU by erf", {"Gelu": F.gelu}),
    "fp32/gelu_tanh": lambda: each(
        "GELU by tanh, which is up to 5e-4 from the other", {"ApproxGelu": lambda x: F.gelu(x, approximate="tanh")}
    ),
    "fp32/clamp": lambda: fp32(
        "bounds on one side or both",
        lambda a, b, c: (a.relu(), b.clamp(max=0.5), F.hardtanh(c, -0.25, 1.0)),
        "Clamp",
        *[[3, 13]] * 3,
    ),
    "fp32/binary": lambda: fp32(
        "both sides broadcast",
        lambda a, b: (a + b, a - b, a * b, a / b, a.minimum(b), a.maximum(b)),
        "Add Subtract Multiply Div Minimum Maximum",
        [2, 1, 5],
        [3, 1],
    ),
    "fp32/binary_constants": lambda: fp32(
        "constant operands arrive as the delegate's arguments; fused bounds",
        Net(lambda m, x: ((x + m.row).relu(), F.hardtanh(m.row - x), F.hardtanh(x * 3), 2 - x / 4), row=weight(5)),
        "Add Subtract Multiply Div",
        [3, 5],
    ),
    "fp32/rank_0": lambda: fp32(
        "the payload says [1] where the tensor has no dimensions",
        lambda a, b, x: ((a * b).tanh(), x + a),
        "Multiply Add",
        [],
        [],
        [3],
    ),
    "fp32/rank_6": lambda: fp32(
        "XNNPACK's highest rank",
        lambda a, b: (a + b).permute(5, 0, 3, 1, 4, 2),
        "Add StaticTranspose",
        [2, 1, 3, 2, 1, 4],
        [2, 1, 2, 3, 1],
    ),
    "fp32/softmax": lambda: fp32("softmax of large values", lambda x: (x * 60).softmax(-1), "Softmax", [2, 3, 11]),
    "fp32/prelu": lambda: fp32("a slope per channel", prelu(4), "PReLU", IMAGE),
    "fp32/linear": lambda: fp32(
        "a rank-3 input; a bias and fused ReLU, then neither",
        nn.Sequential(nn.Linear(7, 19), nn.ReLU(), nn.Linear(19, 3, bias=False)),
        "FullyConnected",
        [2, 3, 7],
    ),
    "fp32/mm": lambda: fp32(
        "weights stored as [in, out]",
        Net(lambda m, x: (x @ m.a, torch.addmm(m.bias, x, m.b)), a=weight(5, 3), b=weight(5, 4), bias=weight(4)),
        "FullyConnected",
        [2, 5],
    ),
    "fp32/linear_weights_as_inputs": lambda: fp32(
        "the weights and bias arrive with each call",
        F.linear,
        "FullyConnected",
        [2, 5],
        [3, 5],
        [3],
        options={"partitioner": [XnnpackPartitioner(force_non_static_weights_for_f32_linear=True)]},
    ),
    "fp32/bmm": lambda: fp32(
        "a varying and a constant right side",
        Net(lambda m, a, b: a.bmm(b).bmm(m.right), right=weight(2, 5, 3)),
        "BatchMatrixMultiply",
        [2, 3, 4],
        [2, 4, 5],
    ),
    "fp32/attention": lambda: fp32(
        "attention arrives decomposed",
        F.scaled_dot_product_attention,
        "BatchMatrixMultiply Softmax",
        [1, 2, 3, 4],
        [1, 2, 5, 4],
        [1, 2, 5, 4],
    ),
    "fp32/conv": lambda: fp32(
        "height and width differ in every parameter",
        nn.Conv2d(4, 5, (3, 2), stride=(2, 1), padding=(2, 1), dilation=(1, 2)),
        "Conv2d",
        IMAGE,
    ),
    "fp32/conv_groups": lambda: fp32(
        "groups, a folded batch norm and a fused ReLU6",
        nn.Sequential(nn.Conv2d(4, 6, 3, groups=2, bias=False), with_statistics(nn.BatchNorm2d(6)), nn.ReLU6()),
        "Conv2d",
        IMAGE,
    ),
    "fp32/conv_1d": lambda: fp32(
        "conv1d becomes conv2d between reshapes",
        nn.Conv1d(3, 4, 3, stride=2, padding=1),
        "Conv2d StaticReshape",
        [2, 3, 9],
    ),
    "fp32/depthwise": lambda: fp32(
        "a depth multiplier of 2", nn.Conv2d(4, 8, (3, 2), padding=(1, 0), groups=4), "DepthwiseConv2d", IMAGE
    ),
    "fp32/depthwise_one_channel": lambda: fp32(
        "any convolution of one input channel is written as depthwise",
        nn.Conv2d(1, 5, 3, bias=False),
        "DepthwiseConv2d",
        [1, 1, 6, 5],
    ),
    "fp32/conv_transposed": lambda: fp32(
        "groups and output padding",
        nn.ConvTranspose2d(4, 6, (3, 2), stride=(2, 3), padding=(1, 0), output_padding=(1, 2), groups=2),
        "ConvTranspose2d",
        [1, 4, 3, 4],
    ),
    "fp32/batch_norm": lambda: fp32(
        "a lone batch norm becomes a convolution", with_statistics(nn.BatchNorm2d(4)), "DepthwiseConv2d", IMAGE
    ),
    "fp32/max_pool": lambda: fp32(
        "padding and dilation; ceil_mode becomes more padding",
        lambda x: (F.max_pool2d(x, (3, 2), (2, 1), (1, 0), (1, 2)), F.max_pool2d(x, 2, ceil_mode=True)),
        "MaxPooling2d",
        IMAGE,
    ),
    "fp32/max_pool_1x1": lambda: fp32(
        "a window of one element", lambda x: F.max_pool2d(x, 1) + 1, "MaxPooling2d", IMAGE
    ),
    "fp32/avg_pool": lambda: fp32(
        "padding is left out of the count",
        lambda x: (F.avg_pool2d(x, (2, 3)), F.avg_pool2d(x, 3, 2, 1, count_include_pad=False)),
        "AvgPooling2d",
        IMAGE,
    ),
    "fp32/global_avg_pool": lambda: fp32(
        "the mean of each channel", nn.AdaptiveAvgPool2d(1), "GlobalAvgPooling2d", IMAGE
    ),
    "fp32/max_dim": lambda: fp32(
        "the maximum along the width becomes pooling", lambda x: x.max(3, keepdim=True)[0], "MaxPooling2d", IMAGE
    ),
    "fp32/resize": lambda: fp32(
        "up and down, with and without aligned corners",
        lambda x: [
            F.interpolate(x, size, mode="bilinear", align_corners=aligned)
            for size, aligned in [((9, 13), False), ((4, 11), True)]
        ],
        "StaticResizeBilinear2D",
        IMAGE,
    ),
    "fp32/pad": lambda: fp32(
        "uneven padding with a value", lambda x: F.pad(x, (1, 2, 0, 3), value=-1.5), "StaticConstantPad", [2, 3, 4]
    ),
    "fp32/cat": lambda: fp32(
        "two to five inputs", concatenations, "Concatenate2 Concatenate3 Concatenate4 Concatenate5", *[[2, 3, 2]] * 5
    ),
    "fp32/reshape_and_slice": lambda: fp32(
        "0 in a new shape means: infer it",
        lambda x: (x + 1).view(-1, 4, 3)[:, 1:, -2:].permute(2, 0, 1).unsqueeze(-1),
        "StaticReshape StaticSlice StaticTranspose",
        [6, 4],
    ),
    "fp32/copy": lambda: fp32("a delegate that only copies", lambda x: x.clone(), "Copy", [3, 5]),
    "layout/channels_last": lambda: Case(
        "a channels-last input and output", nn.Conv2d(4, 5, 3), [(channels_last(*IMAGE),)], "Conv2d"
    ),
    "layout/channels_last_in": lambda: Case(
        "a channels-last input and a contiguous output",
        two_convolutions(lambda m, x: m.a(x).to(memory_format=torch.contiguous_format)),
        [(channels_last(*IMAGE),)],
        "Conv2d StaticTranspose",
    ),
    "layout/channels_last_out": lambda: fp32(
        "a contiguous input and a channels-last output",
        two_convolutions(lambda m, x: m.a(x.to(memory_format=torch.channels_last))),
        "Conv2d StaticTranspose",
        IMAGE,
    ),
    "layout/axes_in_nhwc": lambda: fp32(
        "cat, slice, pad and a constant between convolutions",
        Net(
            lambda m, x: m.b(F.pad(torch.cat([m.a(x) * m.gain, x], 1)[:, 1:5], (1, 0, 0, 2))),
            a=nn.Conv2d(4, 3, 1),
            b=nn.Conv2d(4, 2, 3),
            gain=weight(1, 3, 1, 1),
        ),
        "Conv2d Concatenate2 StaticSlice StaticConstantPad",
        IMAGE,
    ),
    "fp16/linear": lambda: narrow(torch.float16, "fp16 weights and bias", mlp(), "FullyConnected fp16", [3, 6]),
    "fp16/conv": lambda: narrow(
        torch.float16,
        "fp16 activations with fp32 weights",
        nn.Sequential(nn.Conv2d(4, 4, 2), nn.Conv2d(4, 4, 2, groups=4), nn.ConvTranspose2d(4, 3, 2)),
        "Conv2d DepthwiseConv2d ConvTranspose2d fp16 fp32",
        IMAGE,
    ),
    "fp16/elementwise": lambda: narrow(
        torch.float16,
        "unary and binary nodes",
        lambda a, b: (a + b, a * b, a.sigmoid(), F.silu(a), a.softmax(-1)),
        "Add Multiply Sigmoid Softmax fp16",
        [3, 9],
        [9],
    ),
    "fp16/pool_and_move": lambda: narrow(
        torch.float16,
        "pooling and data movement",
        lambda x: (F.avg_pool2d(x, 2), F.pad(torch.cat([F.max_pool2d(x, 2), x[..., :3, :3]], 1), (1, 0), value=2)),
        "AvgPooling2d MaxPooling2d Concatenate2 StaticConstantPad fp16",
        IMAGE,
    ),
    "bf16/linear": lambda: narrow(
        torch.bfloat16, "bf16 weights with an fp32 bias", mlp(), "FullyConnected bf16 fp32", [3, 6]
    ),
    "bf16/elementwise": lambda: narrow(
        torch.bfloat16,
        "unary, binary and data movement",
        lambda a, b: ((a * b).tanh(), torch.cat([a + b, a]).t()),
        "Multiply Tanh Concatenate2 bf16",
        [3, 9],
        [9],
    ),
    "int8/linear_per_tensor": lambda: static(
        PER_TENSOR, "one weight scale", nn.Linear(9, 7), "FullyConnected Convert qint8 qint32", [2, 3, 9]
    ),
    "int8/linear_per_channel": lambda: static(
        PER_CHANNEL,
        "a scale per row and a fused ReLU",
        nn.Sequential(nn.Linear(9, 7), nn.ReLU()),
        "FullyConnected qcint8 qcint32",
        [4, 9],
    ),
    "int8/conv_per_tensor": lambda: static(
        PER_TENSOR, "padding is the zero point", nn.Conv2d(4, 5, 3, padding=2), "Conv2d qint8 qint32", IMAGE
    ),
    "int8/conv_per_channel": lambda: static(
        PER_CHANNEL,
        "groups and a fused ReLU",
        nn.Sequential(nn.Conv2d(4, 6, 3, stride=2, groups=2), nn.ReLU()),
        "Conv2d qcint8 qcint32",
        IMAGE,
    ),
    "int8/depthwise_per_tensor": lambda: static(
        PER_TENSOR, "no bias", nn.Conv2d(4, 4, 3, groups=4, bias=False), "DepthwiseConv2d qint8", IMAGE
    ),
    "int8/depthwise_per_channel": lambda: static(
        PER_CHANNEL,
        "the scales follow the last dimension",
        nn.Conv2d(4, 8, 3, padding=1, groups=4),
        "DepthwiseConv2d qcint8",
        IMAGE,
    ),
    "int8/conv_transposed_per_tensor": lambda: static(
        PER_TENSOR, "stride 2", nn.ConvTranspose2d(4, 3, 3, stride=2), "ConvTranspose2d qint8", [1, 4, 3, 4]
    ),
    "int8/conv_transposed_per_channel": lambda: static(
        PER_CHANNEL,
        "a scale per output channel",
        nn.ConvTranspose2d(4, 3, 3, stride=2, padding=1),
        "ConvTranspose2d qcint8",
        [1, 4, 3, 4],
    ),
    "int8/add": lambda: static(
        PER_TENSOR, "three different scales and a fused ReLU", lambda a, b: (a + b).relu(), "Add qint8", [3, 17], [17]
    ),
    "int8/multiply": lambda: static(
        PER_TENSOR, "a constant operand", Net(lambda m, x: x * m.gain, gain=weight(17)), "Multiply qint8", [3, 17]
    ),
    "int8/pool": lambda: static(
        PER_TENSOR,
        "max and global average pooling",
        two_convolutions(lambda m, x: F.adaptive_avg_pool2d(F.max_pool2d(m.b(x), 2), 1)),
        "MaxPooling2d GlobalAvgPooling2d qint8",
        IMAGE,
        steps=2,
    ),
    "int8/cat": lambda: static(
        PER_TENSOR,
        "the inputs share the output's scale",
        two_convolutions(lambda m, x: torch.cat([m.a(x), m.b(x)], 1)),
        "Concatenate2 qint8",
        IMAGE,
    ),
    "int8/cnn": lambda: static(
        PER_CHANNEL,
        "a whole network",
        small_cnn(),
        "Conv2d DepthwiseConv2d Add FullyConnected qcint8",
        [1, 3, 8, 8],
        steps=2,
    ),
    "int8/codes_in_and_out": lambda: Case(
        "int8 tensors at the delegate's boundary",
        int8_pooling,
        [(torch.randint(-128, 128, IMAGE, dtype=torch.int8),)],
        "MaxPooling2d qint8",
    ),
    "int8/portable_between": lambda: static(
        PER_CHANNEL,
        "a float operator between two quantized delegates",
        Net(lambda m, x: m.b(m.a(x).flip(0)), a=nn.Linear(6, 8), b=nn.Linear(8, 3)),
        "FullyConnected qcint8 flip.out",
        [4, 6],
        steps=2,
    ),
    "dynamic_int8/linear": lambda: dynamic(
        "activations are quantized at run time", nn.Linear(17, 9), "FullyConnected qcint8", [2, 3, 17]
    ),
    "dynamic_int8/linear_per_tensor": lambda: Case(
        "with one weight scale the product stays portable, and a delegate dequantizes the weights",
        nn.Linear(17, 9, bias=False),
        level([3, 17]),
        "Convert qint8 choose_qparams.Tensor_out mm.out",
        convert=pt2e(is_dynamic=True),
        steps=1,
    ),
    "dynamic_int8/conv": lambda: dynamic("one scale per image", nn.Conv2d(4, 5, 3, padding=1), "Conv2d qcint8", IMAGE),
    "dynamic_int8/conv_transposed": lambda: dynamic(
        "one scale per image", nn.ConvTranspose2d(4, 3, 3, stride=2), "ConvTranspose2d qcint8", [2, 4, 3, 4]
    ),
    "dynamic_int8/per_token": lambda: per_token(
        "one scale per row", nn.Linear(24, 9), "qcint8", torch.int8, PerAxis(0), [2, 3, 24]
    ),
    "int4/per_channel": lambda: dynamic(
        "two weights to a byte", nn.Linear(18, 9), "FullyConnected qcint4", [3, 18], weight_qmin=-8, weight_qmax=7
    ),
    "int4/per_channel_odd": lambda: dynamic(
        "an odd number of inputs pads each row to a whole byte",
        nn.Linear(17, 9),
        "FullyConnected qcint4",
        [3, 17],
        weight_qmin=-8,
        weight_qmax=7,
    ),
    "int4/groups": lambda: per_token(
        "groups of 32, with bf16 scales", nn.Linear(96, 11), "qbint4", torch.int4, PerGroup(32), [5, 96]
    ),
    "int4/groups_varying_length": lambda: per_token(
        "groups of 64, no bias, several lengths",
        nn.Linear(128, 16, bias=False),
        "qbint4",
        torch.int4,
        PerGroup(64),
        [1, 3, 128],
        [1, 1, 128],
        [1, 9, 128],
        dims=[{1: Dim("tokens", min=1, max=9)}],
    ),
    "int4/groups_fp16": lambda: per_token(
        "fp16 activations",
        nn.Linear(64, 8),
        "qbint4 fp16",
        torch.int4,
        PerGroup(32),
        [4, 64],
        dtype=torch.float16,
        steps=2,
    ),
    "int4/groups_bf16": lambda: per_token(
        "bf16 activations",
        nn.Linear(64, 8),
        "qbint4 bf16",
        torch.int4,
        PerGroup(32),
        [4, 64],
        dtype=torch.bfloat16,
        steps=3,
    ),
    "int4/static_activations": lambda: static(
        pt2e(is_per_channel=True, weight_qmin=-8, weight_qmax=7),
        "int8 activations with fixed scales",
        nn.Linear(18, 7),
        "FullyConnected qint8 qcint4",
        [4, 18],
    ),
    "shapes/linear": lambda: Case(
        "the batch shrinks, grows past its traced size, then passes the bound",
        mlp(),
        sized((3, 6), (1, 6), (6, 6), (2, 6)),
        "FullyConnected",
        [batch()],
        refused=sized((7, 6)),
    ),
    "shapes/conv": lambda: Case(
        "batch, height and width vary",
        two_convolutions(lambda m, x: ((y := m.a(x) + m.b(x)), y.mean((2, 3), keepdim=True))),
        uses="Conv2d Add GlobalAvgPooling2d",
        **images(),
    ),
    "shapes/channels_last": lambda: Case(
        "a channels-last output is resized through its dim order",
        nn.Conv2d(4, 5, 3),
        [(channels_last(2, 4, n, 6),) for n in (5, 9, 4)],
        "Conv2d",
        [{2: Dim("height", min=4, max=9)}],
    ),
    "shapes/reshape_and_cat": lambda: Case(
        "an inferred dimension that varies",
        lambda x: torch.cat([x, x.abs()], 1).view(-1, 4).softmax(-1),
        sized((3, 6), (6, 6), (1, 6)),
        "StaticReshape Concatenate2 Softmax",
        [batch()],
    ),
    "shapes/int8_conv": lambda: Case(
        "a quantized convolution of varying size",
        nn.Conv2d(4, 3, 3),
        uses="Conv2d qcint8",
        convert=PER_CHANNEL,
        steps=1,
        **images(),
    ),
    "program/three_delegates": lambda: fp32(
        "portable operators between delegates",
        Net(
            lambda m, x: m.c(m.b((y := m.a(x)).cumsum(1)).erf() + y),
            a=nn.Linear(6, 5),
            b=nn.Linear(5, 5),
            c=nn.Linear(5, 2),
        ),
        "FullyConnected cumsum.out erf.out",
        [3, 6],
    ),
    "program/same_payload_twice": lambda: fp32(
        "two delegates with one payload", lambda x: x.tanh().cumsum(0).tanh(), "Tanh cumsum.out", [4, 3]
    ),
    "program/inline_payload": lambda: fp32(
        "the payload is inside the flatbuffer",
        mlp(),
        "FullyConnected",
        [2, 6],
        config=Config(extract_delegate_segments=False),
    ),
    "program/unplanned": lambda: fp32(
        "the delegate reads and writes the caller's memory, of an odd size",
        lambda x: x * x,
        "Multiply",
        [7],
        config=unplanned(True, True),
    ),
    "program/state": lambda: Case(
        "a mutable buffer is a delegate's input",
        Net(
            lambda m, x: m.state.copy_((m.layer(x) + m.state).tanh()) * 2,
            layer=nn.Linear(3, 4).requires_grad_(False),
            state=torch.zeros(2, 4),
        ),
        draws([2, 3], times=3),
        "FullyConnected Add Tanh",
    ),
    "program/cond": lambda: Case(
        "a delegate reads what a branch moved into place",
        Net(lambda m, x: m.layer(cond(x.sum() > 0, lambda v: v.sin(), lambda v: v.exp(), (x,))), layer=nn.Linear(3, 4)),
        signed([1], [-1], [1]),
        "FullyConnected",
    ),
    "weights/ptd": lambda: fp32(
        "the delegate's weights are in a .ptd", mlp(), "FullyConnected", [2, 6], convert=in_ptd()
    ),
    "weights/ptd_int8": lambda: static(
        in_ptd(PER_CHANNEL),
        "quantized weights and their scales in a .ptd",
        nn.Linear(9, 7),
        "FullyConnected qcint8",
        [4, 9],
    ),
    "weights/two_methods": shared_weights,
    "weights/one_key_three_packings": one_key_three_packings,
}

if __name__ == "__main__":
    sys.exit(main(CASES, __doc__, xnnpack=True, contents_of=contents_of))

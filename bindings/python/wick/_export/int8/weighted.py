"""Convolutions and products with a constant matrix."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.fx import Node

from .codes import Codes, quantize_weights
from .layers import Layer, Role, Tail, recognises, require
from .source import Source, name_of, shape_of
from .windows import Window, axes_of, listed, on_image
from .writer import Writer, integer


def _constants(source: Source, weight: Any, bias: Any) -> tuple[Tensor, Tensor]:
    require(source.is_constant(weight) and source.is_constant(bias), "its weights are not constant")
    values = source.constant(weight), torch.zeros(1) if bias is None else source.constant(bias)
    require(values[0].numel() > 0, "it has no weights")
    require(all(each.isfinite().all() for each in values), "its weights are not finite")
    return values


def _with_tail(weight: Tensor, bias: Tensor, tail: Tail) -> tuple[Tensor, Tensor]:
    return weight * tail.gain.view(-1, *[1] * (weight.dim() - 1)), bias * tail.gain + tail.offset


def convolve(
    writer: Writer, x: Codes, image: Any, weight: Tensor, bias: Tensor, window: Window, groups: int, tail: Tail
) -> Any:
    """The weights are as PyTorch has them, with the tail in them."""
    result = writer.quantization(tail.nodes[-1])
    codes, scalings = quantize_weights(weight, bias, x.quantization.scale, result.scale)
    codes = (codes if codes.dim() == 4 else codes.unsqueeze(2)).permute(0, 2, 3, 1)
    operator = integer.conv2d
    if groups == len(codes) and codes.shape[3] == 1:
        operator, codes = integer.depthwise_conv2d, codes.squeeze(3).permute(1, 2, 0)
    constants = writer.constant(codes), writer.constant(scalings)
    return operator(image, *constants, *window.geometry, x.quantization.zero_point, *result.output(tail.bounds))


@recognises("conv1d conv2d")
def _convolution(source: Source, node: Node, arguments: dict[str, Any]) -> Layer:
    axes = axes_of(node, arguments["input"])
    weight, bias = _constants(source, arguments["weight"], arguments["bias"])
    window, x, padding = Window.of(arguments, weight.shape[2:], [1] * axes).taking_padding(arguments["input"], 0)
    tail = Tail.after(source, node, 1)

    def write(writer: Writer) -> None:
        codes = writer.codes(x)
        image = convolve(
            writer, codes, codes.image(), *_with_tail(weight, bias, tail), window, arguments["groups"], tail
        )
        writer.define_image(tail.nodes[-1], image, writer.quantization(tail.nodes[-1]))

    return Layer(Role.WEIGHTED, [x], padding + tail.nodes, write, weights=[(arguments["weight"], 0)])


@recognises("conv_transpose1d conv_transpose2d")
def _transposed_convolution(source: Source, node: Node, arguments: dict[str, Any]) -> Layer:
    """A plain convolution gives a block of output pixels for each input pixel, as channels. So it runs on the same
    kernels, and multiplies none of the zeros between the pixels."""
    x, groups = arguments["input"], arguments["groups"]
    axes = axes_of(node, x)
    weight, bias = _constants(source, arguments["weight"], arguments["bias"])
    given = Window.of(arguments, weight.shape[2:], [1] * axes)
    tail = Tail.after(source, node, 1)
    weight = weight.unflatten(0, (groups, -1)).transpose(1, 2).flatten(0, 1)
    weight, bias = _with_tail(weight if axes == 2 else weight.unsqueeze(2), bias, tail)
    stride, (top, left), dilation = on_image(given.stride, 1), on_image(given.before, 0), on_image(given.dilation, 1)
    spans = [(size - 1) * step + 1 for size, step in zip(weight.shape[2:], dilation, strict=True)]
    taps = [math.ceil(span / step) for span, step in zip(spans, stride, strict=True)]
    extra = on_image(listed(arguments["output_padding"], axes), 0)

    # Along each axis, the result is `growth` longer than the stride times the input, and starts `skips` into a block.
    growth = [
        span - step - 2 * pad + more for span, step, pad, more in zip(spans, stride, (top, left), extra, strict=True)
    ]
    dropped = [min(pad // step, count - 1) for pad, step, count in zip((top, left), stride, taps, strict=True)]
    skips = [pad - blocks * step for pad, blocks, step in zip((top, left), dropped, stride, strict=True)]
    after = [
        max(math.ceil((s + g) / step) + d, 0) for s, g, step, d in zip(skips, growth, stride, dropped, strict=True)
    ]
    window = replace(
        Window.plain(taps, [1, 1]), before=[t - 1 - d for t, d in zip(taps, dropped, strict=True)], after=after
    )

    def write(writer: Writer) -> None:
        codes = writer.codes(x)
        image = codes.image()
        blocks = convolve(
            writer, codes, image, *_by_phase(weight, bias, groups, stride, dilation, taps), window, groups, tail
        )
        batch, height, width = (blocks.shape[dim] for dim in range(3))
        if groups > 1 or stride[0] > 1:
            blocks = blocks.reshape(batch, height, width, groups, *stride, len(weight) // groups)
            blocks = blocks.permute(0, 1, 4, 2, 5, 3, 6)
        pixels = blocks.reshape(batch, height * stride[0], width * stride[1], len(weight))
        for axis in range(2):
            if skips[axis] or (after[axis] - dropped[axis]) * stride[axis] != growth[axis]:
                pixels = pixels.narrow(1 + axis, skips[axis], image.shape[1 + axis] * stride[axis] + growth[axis])
        writer.define_image(tail.nodes[-1], pixels, writer.quantization(tail.nodes[-1]))

    return Layer(Role.WEIGHTED, [x], tail.nodes, write, weights=[(arguments["weight"], 1)])


def _by_phase(
    weight: Tensor, bias: Tensor, groups: int, stride: list[int], dilation: list[int], taps: list[int]
) -> tuple[Tensor, Tensor]:
    """With an output channel for each group, row and column of a block, and channel of the group."""
    spread = weight.new_zeros(
        *weight.shape[:2], *((size - 1) * step + 1 for size, step in zip(weight.shape[2:], dilation, strict=True))
    )
    spread[..., :: dilation[0], :: dilation[1]] = weight
    spread = F.pad(spread, (0, taps[1] * stride[1] - spread.shape[3], 0, taps[0] * stride[0] - spread.shape[2]))
    phases = spread.view(groups, -1, weight.shape[1], taps[0], stride[0], taps[1], stride[1]).flip(3, 5)
    biases = bias.view(groups, 1, -1).expand(-1, math.prod(stride), -1)
    return phases.permute(0, 4, 6, 1, 2, 3, 5).flatten(0, 3), biases.flatten()


@recognises("linear matmul mm addmm")
def _product(source: Source, node: Any, arguments: dict[str, Any]) -> Layer:
    name = name_of(node)
    if name == "linear":
        x, matrix, bias = arguments.values()
    else:
        (x, matrix), bias = node.args[-2:], node.args[0] if name == "addmm" else None
    # A constant on the left is a linear layer along the next to last dimension.
    is_left = name in ("matmul", "mm") and source.is_constant(x)
    x, matrix = (matrix, x) if is_left else (x, matrix)
    require(source.is_constant(matrix), "neither of its factors is constant")
    weight, offsets = _constants(source, matrix, bias)
    require(weight.dim() == 2, "its weights are not one matrix")
    require(arguments.get("alpha", 1) == arguments.get("beta", 1) == 1, "it has an alpha or a beta")
    require(offsets.shape[:-1].numel() == 1, "its bias varies from row to row")
    is_transposed = name != "linear" and not is_left
    rank = len(shape_of(x))
    dim = max(rank - 1 - is_left, 0)
    tail = Tail.after(source, node, dim)

    def write(writer: Writer) -> None:
        rows, biases = _with_tail(weight.T if is_transposed else weight, offsets.flatten(), tail)
        codes, result = writer.codes(x), writer.quantization(tail.nodes[-1])
        order = (*(each for each in codes.order if each != dim), dim)
        value = codes.arranged(order)
        if codes.flattened is not None and dim == 1:
            # Putting the columns in the order of the image's memory spares each call a permutation.
            image = codes.flattened
            columns = torch.arange(rows.shape[1]).view(image.shape[1:]).permute([each - 1 for each in image.order[1:]])
            value, rows, order = image.value.flatten(1), rows[:, columns.flatten()], (0, 1)
        constants = map(writer.constant, quantize_weights(rows, biases, codes.quantization.scale, result.scale))
        value = integer.linear(value, *constants, codes.quantization.zero_point, *result.output(tail.bounds))
        writer.define(tail.nodes[-1], value, result, order)

    return Layer(Role.WEIGHTED, [x], tail.nodes, write, weights=[(matrix, int(is_transposed))])

"""Pools, reductions and resizing."""

from __future__ import annotations

import functools
import math
import operator
from dataclasses import replace
from typing import Any

import torch
from torch.fx import Node

from .codes import Codes, fixed_point
from .layers import Layer, Role, Tail, recognises, require
from .source import Source, name_of, only_user, shape_of
from .windows import Window, axes_of, listed, on_image
from .writer import Writer, integer

_POSITION_BITS = 11  # As in kernels/int8/maps.h.


def _pooled(writer: Writer, x: Codes, image: Any, window: Window, tail: Tail, divisor: int | None) -> tuple[Any, Any]:
    """A maximum has no divisor. Gives the image and its quantization."""
    geometry = on_image(window.kernel, 1), *window.geometry
    if divisor is None:
        return integer.max_pool2d(image, *geometry), x.quantization
    result = writer.quantization(tail.nodes[-1])
    scaling = fixed_point(x.quantization.scale / result.scale / divisor)
    return integer.avg_pool2d(
        image, *geometry, *scaling, x.quantization.zero_point, *result.output(tail.bounds)
    ), result


def _tail_of(source: Source, node: Node, is_maximum: bool) -> Tail:
    tail = Tail.after(source, node, None)
    return replace(tail, nodes=[node]) if is_maximum else tail


def _pool(source: Source, nodes: list[Node], x: Node, window: Window, divisor: int | None) -> Layer:
    tail = _tail_of(source, nodes[-1], divisor is None)

    def write(writer: Writer) -> None:
        codes = writer.codes(x)
        writer.define_image(tail.nodes[-1], *_pooled(writer, codes, codes.image(), window, tail, divisor))

    return Layer(Role.POOLING, [x], nodes[:-1] + tail.nodes, write, selects=divisor is None)


@recognises("max_pool1d max_pool2d avg_pool1d avg_pool2d")
def _sliding_pool(source: Source, node: Node, arguments: dict[str, Any]) -> Layer:
    x, is_maximum = arguments["self"], name_of(node).startswith("max")
    kernel = listed(arguments["kernel_size"], axes_of(node, x))
    window = Window.of(arguments, kernel, kernel)
    if arguments["ceil_mode"]:
        sizes: Any = shape_of(x)[2:], shape_of(node)[2:]
        require(all(isinstance(size, int) for size in sizes[0]), "it has ceil_mode and a dynamic size")
        axes = zip(*sizes, kernel, window.stride, window.dilation, window.before, strict=True)
        after = [max((count - 1) * step + (k - 1) * d + 1 - size - pad, pad) for size, count, k, step, d, pad in axes]
        require(is_maximum or after == window.after, "its windows differ in size")
        window = replace(window, after=after)
    counts_all = is_maximum or arguments["count_include_pad"] or arguments.get("divisor_override")
    require(counts_all or not any(window.before), "its windows differ in size")
    window, x, padding = window.taking_padding(x, -math.inf if is_maximum else 0)
    divisor = None if is_maximum else arguments.get("divisor_override") or math.prod(kernel)
    require(divisor is None or divisor > 0, "its divisor is negative")
    return _pool(source, [*padding, node], x, window, divisor)


@recognises("adaptive_avg_pool1d adaptive_avg_pool2d adaptive_max_pool1d adaptive_max_pool2d")
def _adaptive_pool(source: Source, node: Node, arguments: dict[str, Any]) -> Layer:
    x = arguments["self"]
    pairs: Any = list(zip(shape_of(x)[2:], listed(arguments["output_size"], axes_of(node, x)), strict=True))
    require(all(isinstance(each, int) for pair in pairs for each in pair), "the size of its window is dynamic")
    require(all(parts > 0 and size % parts == 0 for size, parts in pairs), "its windows differ in size")
    kernel = [size // parts for size, parts in pairs]
    if "avg" in name_of(node):
        return _pool(source, [node], x, Window.plain(kernel, kernel), math.prod(kernel))
    values: Any = only_user(node)
    require(values is not None and values.args[1] == 0, "it gives indices")
    return _pool(source, [node, values], x, Window.plain(kernel, kernel), None)


@recognises("mean sum amax")
def _reduction(source: Source, node: Node, arguments: dict[str, Any]) -> Layer:
    x, name = arguments["self"], name_of(node)
    shape: Any = shape_of(x)
    require(shape, "its input is one number")
    dims = sorted(dim % len(shape) for dim in arguments.get("dim") or range(len(shape)))
    sizes = [shape[dim] for dim in dims]
    is_spatial = len(shape) in (3, 4) and dims == list(range(2, len(shape)))
    require(all(isinstance(size, int) and size > 0 for size in sizes), "the size of its window is dynamic")
    kernel = sizes if is_spatial else [math.prod(sizes), 1]
    window = Window.plain(kernel, kernel)
    divisor = {"mean": math.prod(sizes), "sum": 1, "amax": None}[name]
    tail = _tail_of(source, node, divisor is None)

    def write(writer: Writer) -> None:
        codes = writer.codes(x)
        if is_spatial:
            outer, inner, image = [0], [1], codes.image()
        else:
            first = min(map(codes.order.index, dims))
            outer, inner = list(codes.order[:first]), [dim for dim in codes.order[first:] if dim not in dims]
            value = codes.arranged([*outer, *sorted(dims, key=codes.order.index), *inner])
            count, channels = (
                functools.reduce(operator.mul, (value.shape[at] for at in places), 1)
                for places in (range(len(outer)), range(len(outer) + len(dims), len(shape)))
            )
            image = value.reshape(count, *kernel, channels)
        value, quantization = _pooled(writer, codes, image, window, tail, divisor)
        order = [*outer, *dims, *inner] if arguments.get("keepdim") else [*outer, *inner]
        value = value.reshape([1 if dim in dims else codes.value.shape[codes.order.index(dim)] for dim in order])
        writer.define(tail.nodes[-1], value, quantization, [sorted(order).index(dim) for dim in order])

    return Layer(Role.POOLING if name != "sum" else Role.COMPUTING, [x], tail.nodes, write, selects=divisor is None)


@recognises(
    "upsample_nearest1d upsample_nearest2d _upsample_nearest_exact1d _upsample_nearest_exact2d upsample_linear1d "
    "upsample_bilinear2d"
)
def resampling(source: Source, node: Any, arguments: dict[str, Any]) -> Layer:
    """An operator that copies pixels, or interpolates linearly. Running it on a ramp tells where each comes from."""
    x = node.args[0]
    shape: Any = shape_of(x)
    require(len(shape) in (3, 4) and shape[:2] == shape_of(node)[:2], "its input has no batch dimension")
    require(all(isinstance(size, int) for size in shape[2:]) and node.all_input_nodes == [x], "its size is dynamic")

    def write(writer: Writer) -> None:
        positions = [torch.zeros(1)]
        for axis, ramp in enumerate(torch.meshgrid(*(torch.arange(float(size)) for size in shape[2:]), indexing="ij")):
            moved = node.target(ramp[None, None], *node.args[1:], **node.kwargs)[0, 0].movedim(axis, 0)
            positions.append(moved.reshape(len(moved), -1)[:, 0].clamp(0, shape[2 + axis] - 1))
        tables = (writer.constant((each * 2**_POSITION_BITS).round().int()) for each in positions[-2:])
        codes = writer.codes(x)
        writer.define_image(node, integer.resample(codes.image(), *tables), codes.quantization)

    return Layer(Role.POOLING, [x], [node], write)

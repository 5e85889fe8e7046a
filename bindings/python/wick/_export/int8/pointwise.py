"""Functions of one tensor, sums and products of two, and softmax."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node
from torch.fx.node import map_arg

from .codes import Codes, Quantization, every_code, fixed_point
from .layers import Layer, Role, Tail, Unfit, bounds_of, is_moderate, recognises, require, varying_dims
from .moves import permutation_of
from .source import Source, is_float, name_of, shape_of
from .weighted import convolve
from .windows import Window
from .writer import Writer, integer

_UNTAGGED = ("hardswish", "log_sigmoid", "where", "_to_copy")
_LONGEST_SOFTMAX = 2**16  # As in kernels/int8/maps.h.


def argument_of_function(source: Source, node: Any, arguments: Mapping[Node, Node]) -> Node | None:
    """The one tensor that `node` is a function of, element by element. `arguments` has those of earlier nodes."""
    is_pointwise = torch.Tag.pointwise in getattr(node.target, "tags", ()) or name_of(node) in _UNTAGGED
    if not is_pointwise or name_of(node) == "clone" or node.is_impure() or not isinstance(node.meta.get("val"), Tensor):
        return None
    constants = [each for each in node.all_input_nodes if source.is_constant(each)]
    varying = {arguments.get(each, each) for each in node.all_input_nodes if each not in constants}
    if len(varying) != 1 or any(each.meta["val"].numel() != 1 for each in constants):
        return None
    (x,) = varying
    return x if is_float(x) and shape_of(x) == shape_of(node) else None


def table(source: Source, node: Node, x: Node) -> Layer:
    """However many operators lie between `x` and `node`, 256 entries tell what they make of each code."""

    def function(values: Tensor) -> Tensor:
        @functools.cache
        def evaluate(each: Any) -> Any:
            if each is x:
                return values
            if source.is_constant(each):
                return source.constant(each).reshape(())
            keywords = {key: value for key, value in each.kwargs.items() if key != "memory_format"}
            return each.target(*map_arg(each.args, evaluate), **map_arg(keywords, evaluate))

        return evaluate(node).float()

    def write(writer: Writer) -> None:
        codes = writer.codes(x)
        own = codes.quantization
        values = own.decode(every_code())
        results = function(values)
        gain = float(results @ values / (values @ values))
        if gain > 0 and torch.allclose(results, gain * values, rtol=1e-5, atol=gain * own.scale / 2):
            writer.define(
                node, codes.value, Quantization(float(torch.tensor(own.scale * gain)), own.zero_point), codes.order
            )
        else:
            result = writer.quantization(node)
            writer.define(
                node, integer.lookup(codes.value, writer.constant(result.encode(results))), result, codes.order
            )

    selects = bounds_of(node) is not None and node.args[0] is x
    return Layer(Role.COMPUTING, [x], [node], write, selects=selects, function=function)


@recognises("_to_copy")
def _bytes(source: Source, node: Node, arguments: dict[str, Any]) -> Layer:
    """Bytes that become floats, such as a camera's, are codes already."""
    x, dtype = arguments["self"], arguments["self"].meta["val"].dtype
    require(dtype in (torch.uint8, torch.int8), "its input has more than 8 bits")
    order = list(range(len(shape_of(x))))
    while name_of(x) in ("permute", "transpose", "clone"):
        moved = permutation_of(x)
        x, order = x.args[0], [order[moved.index(dim)] for dim in range(len(order))]

    def write(writer: Writer) -> None:
        if dtype == torch.int8:
            return writer.define(node, writer.plain(x), Quantization(1.0, 0), order)
        writer.define(
            node, integer.lookup(writer.plain(x), writer.constant(every_code())), Quantization(1.0, -128), order
        )

    return Layer(Role.COMPUTING, [], [node], write)


def _by_channel(source: Source, node: Node, x: Node, constant: Tensor) -> Layer | None:
    """A batch norm that stands alone, or the like, is a depthwise convolution of one pixel. That rounds only once."""
    rank = len(shape_of(node))
    dims = varying_dims(constant, rank)
    if len(dims) != 1 or shape_of(x) != shape_of(node):
        return None
    tail = Tail([x], torch.ones(constant.numel()), torch.zeros(constant.numel()))
    if not tail.take(source, node, dims[0]):
        return None
    rest = Tail.after(source, node, dims[0])
    gain, offset = tail.gain * rest.gain, tail.offset * rest.gain + rest.offset

    def write(writer: Writer) -> None:
        codes = writer.codes(x)
        order = (*(dim for dim in codes.order if dim != dims[0]), dims[0])
        value = codes.arranged(order)
        if rank == 4:
            image = value
        elif isinstance(codes.shape[order[0]], int):
            image = value.reshape(1, 1, -1, len(gain))
        else:  # A batch may be empty, and an image may not.
            image = value.reshape(value.shape[0], 1, math.prod(value.shape[at] for at in range(1, rank - 1)), len(gain))
        image = convolve(
            writer, codes, image, gain.view(-1, 1, 1, 1), offset, Window.plain([1, 1], [1, 1]), len(gain), rest
        )
        writer.define(rest.nodes[-1], image.reshape(value.shape), writer.quantization(rest.nodes[-1]), order)

    return Layer(Role.COMPUTING, [x], rest.nodes, write)


@recognises("add sub mul div")
def _pair(source: Source, node: Any, arguments: dict[str, Any]) -> Layer:
    name, operands, alpha = name_of(node), node.args[:2], arguments.get("alpha", 1)
    require(all(map(is_float, operands)) and isinstance(alpha, int | float), "one of its operands is no float tensor")
    inputs = [each for each in operands if not source.is_constant(each)]
    for constant in (source.constant(each) for each in operands if each not in inputs):
        require(is_moderate(constant), "one of its operands holds huge values, as a mask does")
        if layer := _by_channel(source, node, inputs[0], constant):
            return layer
    if name == "div":
        raise Unfit("it has no integer form")
    tail = Tail.after(source, node, None)

    def write(writer: Writer) -> None:
        a, b = (_with_rank(writer.codes(each), len(shape_of(node))) for each in operands)
        order = max(
            (a, b), key=lambda each: (each.shape == shape_of(node), each.order != tuple(sorted(each.order)))
        ).order
        first, second, result = a.quantization, b.quantization, writer.quantization(tail.nodes[-1])
        if name == "mul":
            operator = integer.mul
            numbers = [first.zero_point, second.zero_point, *fixed_point(first.scale * second.scale / result.scale)]
        else:
            operator = integer.add if a.shape == b.shape else integer.broadcast_add
            gains = first.scale / result.scale, second.scale / result.scale * (alpha if name == "add" else -alpha)
            _, shift = fixed_point(max(map(abs, gains)), 15, 23)
            multipliers = [min(max(round(gain * 2**shift), -(2**15)), 2**15 - 1) for gain in gains]
            numbers = [first.zero_point, multipliers[0], second.zero_point, multipliers[1], shift]
        value = operator(a.arranged(order), b.arranged(order), *numbers, *result.output(tail.bounds))
        writer.define(tail.nodes[-1], value, result, order)

    return Layer(Role.COMPUTING, inputs, tail.nodes, write)


def _with_rank(codes: Codes, rank: int) -> Codes:
    added = rank - len(codes.order)
    if added == 0:
        return codes
    order = (*range(added), *(dim + added for dim in codes.order))
    sizes = [1] * added + [codes.value.shape[dim] for dim in range(rank - added)]
    return Codes(codes.value.reshape(sizes), codes.quantization, order, (1,) * added + codes.shape)


@recognises("softmax _softmax")
def _softmax(source: Source, node: Node, arguments: dict[str, Any]) -> Layer:
    x = arguments["self"]
    require(shape_of(x), "its input is one number")
    dim = arguments["dim"] % len(shape_of(x))
    length = shape_of(x)[dim]
    require(isinstance(length, int) and length <= _LONGEST_SOFTMAX, "its rows are dynamic, or too long")

    def write(writer: Writer) -> None:
        codes = writer.codes(x)
        order = (*(each for each in codes.order if each != dim), dim)
        powers = (torch.exp(-codes.quantization.scale * torch.arange(256.0)) * 32767).round().short()
        # Probabilities that leave as floats get 16 bits, since small ones would vanish in 8.
        bits, dtype = (8, torch.int8) if node in writer.wanted else (16, torch.int16)
        value = integer.softmax(codes.arranged(order), writer.constant(powers), dtype)
        writer.define(node, value, Quantization(2.0**-bits, -(2 ** (bits - 1)), dtype), order)

    return Layer(Role.ENDING, [x], [node], write)

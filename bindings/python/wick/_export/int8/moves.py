"""Operators that only move codes."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch.fx import Node

from .codes import Codes, Order
from .layers import Layer, Role, is_moderate, recognises, require
from .source import Source, is_float, name_of, shape_of
from .spatial import resampling
from .writer import Writer

aten = torch.ops.aten


def permutation_of(node: Any) -> list[int]:
    dims = list(range(len(shape_of(node))))
    if name_of(node) == "permute":
        return [dims[dim] for dim in node.args[1]]
    if name_of(node) in ("transpose", "t") and dims:
        a, b = node.args[1:] or (0, -1)
        dims[a], dims[b] = dims[b], dims[a]
    return dims


@recognises("permute transpose t clone alias detach")
def _permutation(source: Source, node: Any, arguments: dict[str, Any]) -> Layer:
    def write(writer: Writer) -> None:
        codes = writer.codes(node.args[0])
        writer.define(node, codes.value, codes.quantization, list(map(permutation_of(node).index, codes.order)))

    return Layer(Role.MOVING, [node.args[0]], [node], write, selects=True)


@recognises("view _unsafe_view reshape squeeze unsqueeze")
def _view(source: Source, node: Any, arguments: dict[str, Any]) -> Layer:
    x, shape = node.args[0], shape_of(node)
    require("dtype" not in arguments, "it reads the bits of floats")

    def write(writer: Writer) -> None:
        codes = writer.codes(x)
        if (order := _order_after_view(codes, shape)) is not None:
            sizes = [shape[dim] if isinstance(shape[dim], int) else -1 for dim in order]
            writer.define(node, codes.value.reshape(sizes), codes.quantization, order)
            return
        operator = node.target if "squeeze" in name_of(node) else aten.reshape.default
        value = operator(codes.arranged(), *writer.plain(node.args[1:]))
        is_flattened = (
            len(shape) == 2 and isinstance(shape[1], int) and codes.shape[:1] == shape[:1] and codes.order[0] == 0
        )
        writer.define(node, value, codes.quantization, range(len(shape)), codes if is_flattened else None)

    return Layer(Role.MOVING, [x], [node], write, selects=True)


def _order_after_view(codes: Codes, shape: Any) -> Order | None:
    """The order in which the same memory has that shape, if there is one and at most the batch is dynamic."""
    old: Any = codes.shape
    if old[:1] == shape[:1] and old and not isinstance(old[0], int):
        old, shape = (2, *old[1:]), (2, *shape[1:])
    if not all(isinstance(size, int) and size > 0 for size in (*old, *shape)):
        return None
    # Dimensions that follow each other both in the tensor and in memory make a run, and each new one must lie in a run.
    dims, runs = codes.without_units(range(len(old))), list[list[int]]()
    for dim in codes.without_units(codes.order):
        if runs and dims.index(dim) == dims.index(runs[-1][-1]) + 1:
            runs[-1].append(dim)
        else:
            runs.append([dim])
    places = dict.fromkeys(range(len(shape)), -1)
    for dim in (dim for dim, size in enumerate(shape) if size != 1):
        start, end = math.prod(shape[:dim]), math.prod(shape[: dim + 1])
        holding = [
            at
            for at, run in enumerate(runs)
            if start % math.prod(old[: run[0]]) == 0 and math.prod(old[: run[-1] + 1]) % end == 0
        ]
        if not holding:
            return None
        places[dim] = holding[0]
    return tuple(sorted(places, key=places.__getitem__))


@recognises("slice select")
def _slice(source: Source, node: Any, arguments: dict[str, Any]) -> Layer:
    x, dim, *rest = arguments.values()

    def write(writer: Writer) -> None:
        codes = writer.codes(x)
        cut = dim % len(codes.order)
        value = node.target(codes.value, codes.order.index(cut), *writer.plain(rest))
        kept = [each for each in codes.order if each != cut or name_of(node) == "slice"]
        writer.define(node, value, codes.quantization, [sorted(kept).index(each) for each in kept])

    return Layer(Role.COMPUTING, [x], [node], write, selects=True)


@recognises("expand repeat flip roll")
def _rearrangement(source: Source, node: Any, arguments: dict[str, Any]) -> Layer:
    def write(writer: Writer) -> None:
        codes = writer.codes(node.args[0])
        value = node.target(codes.arranged(), *writer.plain(node.args[1:]), **node.kwargs)
        writer.define(node, value, codes.quantization, range(len(shape_of(node))))

    return Layer(Role.MOVING, [node.args[0]], [node], write, selects=True)


@recognises("pad constant_pad_nd")
def _padding(source: Source, node: Node, arguments: dict[str, Any]) -> Layer:
    if arguments.get("mode", "constant") != "constant":
        return resampling(source, node, arguments)
    x, filler = arguments["self"], arguments["value"] or 0
    require(source.is_constant(filler) and is_moderate(torch.tensor(filler)), "it pads with a huge value")

    def write(writer: Writer) -> None:
        codes = writer.codes(x, writer.quantization(node) if filler else None)
        last, given = len(codes.order) - 1, [*writer.plain(arguments["pad"]), *[0] * 2 * len(codes.order)]
        pads = [given[2 * (last - dim) + side] for dim in reversed(codes.order) for side in (0, 1)]
        value = aten.constant_pad_nd.default(codes.value, pads, codes.quantization.code_for(filler))
        writer.define(node, value, codes.quantization, codes.order)

    return Layer(Role.POOLING, [x], [node], write, selects=True)


@recognises("cat concat concatenate")
def _concatenation(source: Source, node: Node, arguments: dict[str, Any]) -> Layer:
    parts = [part for part in arguments["tensors"] if 0 not in shape_of(part)]
    inputs = [part for part in parts if not source.is_constant(part)]
    require(inputs and all(map(is_float, parts)), "it joins other dtypes")

    def write(writer: Writer) -> None:
        quantization = writer.quantization(node)
        codes = [writer.codes(part, quantization) for part in parts]
        order = max((each.order for each in codes), key=lambda order: order != tuple(sorted(order)))
        value = aten.cat.default([each.arranged(order) for each in codes], order.index(arguments["dim"] % len(order)))
        writer.define(node, value, quantization, order)

    return Layer(Role.POOLING, inputs, [node], write, selects=True)

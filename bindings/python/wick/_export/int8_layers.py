"""Recognises the nodes of a traced graph that can run on 8-bit codes, before quantization and after it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from operator import attrgetter
from typing import Any

import torch
from torch.fx import Node

aten = torch.ops.aten


class Kind(Enum):
    CONVOLUTION = auto()
    LINEAR = auto()
    ADD = auto()
    AVERAGE = auto()
    MAXIMUM = auto()
    CLAMP = auto()
    MOVE = auto()

    @property
    def keeps_scale(self) -> bool:
        return self in (Kind.MAXIMUM, Kind.CLAMP, Kind.MOVE)


@dataclass(frozen=True)
class Window:
    """Over height and width. A signal is an image of height 1."""

    kernel: list[int]
    stride: list[int]
    padding: list[int]  # Top, left, bottom, right.
    dilation: list[int]


@dataclass(frozen=True)
class Layer:
    kind: Kind
    inputs: list[Node]
    rank: int  # Of the inputs.
    arguments: dict[str, Any]
    window: Window = field(default_factory=lambda: _window([1]))
    bounds: tuple[float, float] = (-math.inf, math.inf)  # Of a clamp.


_KINDS = {
    Kind.CONVOLUTION: "conv1d conv2d",
    Kind.LINEAR: "linear",
    Kind.ADD: "add add_",
    Kind.AVERAGE: "avg_pool1d avg_pool2d adaptive_avg_pool1d adaptive_avg_pool2d mean",
    Kind.MAXIMUM: "max_pool1d max_pool2d",
    Kind.CLAMP: "relu relu_ relu6 relu6_ hardtanh hardtanh_ clamp clamp_",
    Kind.MOVE: "flatten view reshape squeeze unsqueeze permute transpose contiguous dropout dropout_ feature_dropout",
}
_KIND_OF = {f"aten::{name}": kind for kind, names in _KINDS.items() for name in names.split()}


def layer_of(node: Node) -> Layer | None:
    """None if the node, with these arguments, has no integer form."""
    schema = getattr(node.target, "_schema", None)
    if schema is None or schema.name not in _KIND_OF:
        return None
    kind, name = _KIND_OF[schema.name], schema.name.removeprefix("aten::")
    arguments = {p.name: p.default_value for p in schema.arguments}
    arguments |= dict(zip(arguments, node.args, strict=False)) | dict(node.kwargs)
    inputs: list[Any] = list(node.args[: 2 if kind is Kind.ADD else 1])
    values = [_value_of(each) for each in [*inputs, node]]
    if not inputs or not all(isinstance(v, torch.Tensor) and v.dtype == torch.float32 for v in values):
        return None
    # A write in place can become a new tensor only if nobody else looks at the old one.
    if schema.is_mutable and len(inputs[0].users) > 1:
        return None
    shape = values[0].shape
    layer = (kind, inputs, len(shape), arguments)

    if kind is Kind.ADD:
        same_shapes = len(inputs) == 2 and str(shape) == str(values[1].shape)  # As text, which guards no dynamic size.
        return Layer(*layer) if same_shapes and arguments["alpha"] == 1 else None
    if kind is Kind.CLAMP:
        bounds = _bounds(name, arguments)
        return Layer(*layer, bounds=bounds) if bounds else None
    if kind in (Kind.LINEAR, Kind.MOVE):
        return None if arguments.get("train") else Layer(*layer)
    window = _mean_window(shape, arguments) if name == "mean" else _sliding_window(name, shape, arguments)
    numbers = [] if window is None else [*window.kernel, *window.stride, *window.padding, *window.dilation]
    return Layer(*layer, window) if window and all(isinstance(n, int) and n < 2**15 for n in numbers) else None


def _value_of(node: Any) -> Any:
    """A tensor of its shape. The nodes that quantization inserts have none, but keep their input's shape."""
    while isinstance(node, Node) and str(node.target).startswith("quantized_decomposed."):
        node = node.args[0]
    if not isinstance(node, Node):
        return None
    return attrgetter(node.target)(node.graph.owning_module) if node.op == "get_attr" else node.meta.get("val")


def _bounds(name: str, arguments: dict[str, Any]) -> tuple[float, float] | None:
    if name.startswith("relu"):
        return 0, 6 if name.startswith("relu6") else math.inf
    low, high = list(arguments.values())[1:3]
    low, high = -math.inf if low is None else low, math.inf if high is None else high
    return (low, high) if isinstance(low, int | float) and isinstance(high, int | float) and low <= high else None


def _window(
    kernel: Sequence[int],
    stride: Sequence[int] = (1,),
    before: Sequence[int] = (0,),
    after: Sequence[int] = (0,),
    dilation: Sequence[int] = (1,),
) -> Window:
    """`kernel` has a size for each of one or two axes. In the others, one number may stand for all."""

    def pair(given: Sequence[int], neutral: int) -> list[int]:
        return [neutral, given[0]] if len(kernel) == 1 else [given[0], given[-1]]

    return Window(pair(kernel, 1), pair(stride, 1), pair(before, 0) + pair(after, 0), pair(dilation, 1))


def _mean_window(shape: torch.Size, arguments: dict[str, Any]) -> Window | None:
    if len(shape) not in (3, 4):
        return None
    dims = sorted(dim % len(shape) for dim in arguments.get("dim") or ())
    return _window(shape[2:]) if dims == list(range(2, len(shape))) else None


def _sliding_window(name: str, shape: torch.Size, arguments: dict[str, Any]) -> Window | None:
    axes = int(name[-2])
    if len(shape) != 2 + axes or arguments.get("ceil_mode") or arguments.get("divisor_override"):
        return None

    def listed(key: str, default: Sequence[int]) -> list[int]:
        given = arguments.get(key) or default
        return ([given] * axes if isinstance(given, int) else list(given) * axes)[:axes]

    if name.startswith("adaptive"):
        pairs = list(zip(shape[2:], listed("output_size", ()), strict=True))
        if not all(isinstance(size, int) and isinstance(parts, int) and size % parts == 0 for size, parts in pairs):
            return None
        kernel = [size // parts for size, parts in pairs]
        return _window(kernel, kernel)

    dilation = listed("dilation", [1])
    if name.startswith("conv"):
        kernel = list(_value_of(arguments["weight"]).shape[2:])
        if isinstance(arguments["padding"], str):
            same = arguments["padding"] == "same"
            spans = [(size - 1) * step if same else 0 for size, step in zip(kernel, dilation, strict=True)]
            return _window(
                kernel, listed("stride", [1]), [s // 2 for s in spans], [s - s // 2 for s in spans], dilation
            )
        stride = listed("stride", [1])
    else:
        kernel = listed("kernel_size", ())
        stride = listed("stride", kernel)
    padding = listed("padding", [0])
    if any(padding) and not arguments.get("count_include_pad", True):
        return None
    return _window(kernel, stride, padding, padding, dilation)

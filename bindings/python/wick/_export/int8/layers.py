"""What a layer on codes is, and the table of the functions that recognise them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node

from .source import Source, arguments_of, is_float, name_of, only_user, shape_of
from .writer import Writer


class Role(Enum):
    """Decides when a layer runs on codes. Each does if all its inputs are codes."""

    WEIGHTED = auto()  # Always.
    MOVING = auto()  # As POOLING, but not if no user takes codes.
    POOLING = auto()  # Also if all its users take codes, since rounding first changes next to nothing.
    COMPUTING = auto()  # Also if one input is codes, and a weighted layer lies ahead.
    ENDING = auto()  # Only then, and it draws nothing before it into codes.


@dataclass(frozen=True, eq=False)
class Layer:
    role: Role
    inputs: list[Node]  # Those that it takes as codes, and that are not constant.
    nodes: list[Node]  # Those that it stands for. The last is its result.
    write: Callable[[Writer], None]
    selects: bool = False  # Its results are among its inputs, so these need no other range than the result's.
    weights: list[tuple[Node, int]] = field(default_factory=list)  # Each with its dimension of output channels.
    function: Callable[[Tensor], Tensor] | None = None  # What it computes, if that is done by a table.
    gives_codes: bool = True  # Of 8 bits.

    @property
    def result(self) -> Node:
        return self.nodes[-1]


class Unfit(Exception):
    """With these arguments, the operator has no integer form. The message is the reason."""


def require(condition: Any, reason: str) -> None:
    if not condition:
        raise Unfit(reason)


Recogniser = Callable[[Source, Node, dict[str, Any]], Layer]
RECOGNISERS: dict[str, Recogniser] = {}


def recognises(names: str) -> Callable[[Recogniser], Recogniser]:
    def register(function: Recogniser) -> Recogniser:
        RECOGNISERS.update(dict.fromkeys(names.split(), function))
        return function

    return register


@dataclass
class Tail:
    """What follows a layer and can be a part of it: a gain and an offset for each channel, and then a clamp."""

    nodes: list[Node]
    gain: Tensor
    offset: Tensor
    bounds: tuple[float, float] = (-math.inf, math.inf)

    @staticmethod
    def after(source: Source, node: Node, channel_dim: int | None) -> Tail:
        """Its nodes start with `node`. Without a dimension of channels, it has only a clamp."""
        channels = 1 if channel_dim is None else int(shape_of(node)[channel_dim])
        tail = Tail([node], torch.ones(channels), torch.zeros(channels))
        while channel_dim is not None and (user := only_user(tail.nodes[-1])) and tail.take(source, user, channel_dim):
            pass
        if (user := only_user(tail.nodes[-1])) and (bounds := bounds_of(user)):
            tail.nodes.append(user)
            tail.bounds = bounds
        return tail

    def take(self, source: Source, node: Any, channel_dim: int) -> bool:
        """Adds a node that uses the last one, if it is a sum or a product with a constant for each channel."""
        name, x = name_of(node), self.nodes[-1]
        if name not in ("add", "sub", "mul", "div") or node.kwargs or len(node.args) != 2:
            return False
        other = node.args[1] if node.args[0] is x or name in ("sub", "div") else node.args[0]
        if not source.is_constant(other) or not is_float(node) or shape_of(node) != shape_of(x):
            return False
        values = torch.as_tensor(source.constant(other)).float()
        if varying_dims(values, len(shape_of(x))) not in ([], [channel_dim]):
            return False
        values = (1 / values if name == "div" else -values if name == "sub" else values).flatten()
        if not is_moderate(values):
            return False
        if name in ("add", "sub"):
            self.offset = self.offset + values
        else:
            self.gain, self.offset = self.gain * values, self.offset * values
        self.nodes.append(node)
        return True


def is_moderate(values: Tensor) -> bool:
    """Masks are not: they hide with -10000 or less."""
    return bool(((values > -9000) & (values < 1e6)).all())


def varying_dims(constant: Tensor, rank: int) -> list[int]:
    """When it is broadcast to that rank."""
    return [rank - constant.dim() + dim for dim, size in enumerate(constant.shape) if size != 1]


def bounds_of(node: Node) -> tuple[float, float] | None:
    """Of a clamp."""
    name = name_of(node)
    if name in ("relu", "relu6"):
        return 0, 6 if name == "relu6" else math.inf
    if name not in ("hardtanh", "clamp", "clip", "clamp_min", "clamp_max"):
        return None
    given = {key.removesuffix("_val"): value for key, value in arguments_of(node).items() if value is not None}
    low, high = given.get("min", -math.inf), given.get("max", math.inf)
    return (low, high) if isinstance(low, int | float) and isinstance(high, int | float) and low <= high else None

"""The least and the greatest that a tensor's elements can be, whatever the inputs' values are."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node

from .graphs import arguments_of

Interval = tuple[float, float]
ANY: Interval = (-math.inf, math.inf)

# Each element of the result is one of the first argument's, or lies between two.
_SELECTING = {
    *("alias", "amax", "amin", "cat", "clone", "detach", "expand", "flip", "gather", "index", "index_select"),
    *("embedding", "masked_select", "max", "mean", "min", "permute", "repeat", "select", "slice", "sort", "squeeze"),
    *("split_with_sizes", "topk", "unsqueeze", "view", "_local_scalar_dense", "scalar_tensor", "lift_fresh_copy"),
}
_FIXED = {"sigmoid": (0, 1), "_softmax": (0, 1), "rand": (0, 1), "tanh": (-1, 1), "sin": (-1, 1), "cos": (-1, 1)}
_RISING = {"round", "ceil", "floor", "trunc", "exp", "expm1", "relu"}


def of_number(number: Any) -> Interval:
    if isinstance(number, torch.SymInt | torch.SymFloat):
        bounds = number.node.shape_env.bound_sympy(number.node.expr)
        return float(bounds.lower), float(bounds.upper)
    return (float(number), float(number)) if isinstance(number, int | float) else ANY


def times(a: Interval, b: Interval) -> Interval:
    return _hull(x * y if x and y else 0 for x in a for y in b)


def _hull(numbers: Iterable[float]) -> Interval:
    listed = list(numbers)
    return ANY if not listed or any(map(math.isnan, listed)) else (min(listed), max(listed))


class Intervals:
    """Takes the nodes of a graph in order. `constant` gives the tensor behind a placeholder, if it never changes."""

    def __init__(self, constant: Callable[[Node], Tensor | None]) -> None:
        self._constant = constant
        self._found: dict[Node, Interval] = {}

    def add(self, node: Node) -> None:
        value = node.meta.get("val")
        if node.target is operator.getitem:  # Of several results, only the first holds values.
            self._found[node] = self.of(node.args[0]) if node.args[1] == 0 else ANY
        elif hasattr(node.target, "_schema") and node.target.namespace == "aten":
            arguments = {parameter.name: argument for parameter, argument in arguments_of(node)}
            self._found[node] = self._of_call(node, node.target._schema.name.removeprefix("aten::"), arguments)
        if isinstance(value, Tensor) and value.dtype == torch.bool:
            self._found[node] = 0, 1

    def of(self, argument: Any) -> Interval:
        if isinstance(argument, list | tuple):
            return _hull(end for item in argument for end in self.of(item))
        if not isinstance(argument, Node):
            return of_number(argument)
        if argument not in self._found and (tensor := self._constant(argument)) is not None:
            is_real = tensor.numel() > 0 and not tensor.is_complex()
            self._found[argument] = _hull(end.item() for end in tensor.double().aminmax()) if is_real else ANY
        return self._found.get(argument) or of_number(argument.meta.get("val"))

    def _of_call(self, node: Node, name: str, arguments: dict[str, Any]) -> Interval:
        if name in _FIXED:
            return _FIXED[name]
        if name in ("full", "full_like"):
            return self.of(arguments["fill_value"])
        if name == "where":
            return self.of(node.args[1:])
        if name == "arange":
            return self.of([arguments.get("start", 0), arguments["end"]])
        if not node.args:
            return ANY
        low, high = first = self.of(node.args[0])
        other = self.of(arguments.get("other"))
        if name in ("minimum", "maximum") or (name in ("min", "max") and "other" in arguments):
            choose = min if name.startswith("min") else max
            return choose(low, other[0]), choose(high, other[1])
        if name in _SELECTING:
            return first
        if name in _RISING and "decimals" not in arguments:
            return _hull(getattr(torch, name)(torch.tensor(first, dtype=torch.float64)).tolist())
        if name == "_to_copy":
            return (
                first
                if node.meta["val"].is_floating_point()
                else _hull((min(low, low // 1), high))
                if math.isfinite(low)
                else first
            )
        if name in ("clamp", "hardtanh"):
            least, most = (arguments.get(key, arguments.get(f"{key}_val")) for key in ("min", "max"))
            least = (-math.inf,) * 2 if least is None else self.of(least)
            most = (math.inf,) * 2 if most is None else self.of(most)
            return min(max(low, least[0]), most[0]), min(max(high, least[1]), most[1])
        if name == "abs":
            return 0, max(-low, high)
        if name == "neg":
            return -high, -low
        if name in ("add", "sub"):
            scale = times(self.of(arguments.get("alpha", 1)), (1, 1) if name == "add" else (-1, -1))
            return _hull(map(operator.add, first, times(other, scale)))
        if name == "mul":
            return times(first, other)
        if name == "div" and other[0] > 0:
            low, high = times(first, (1 / other[1], 1 / other[0]))
            return (low - 1, high + 1) if arguments.get("rounding_mode") else (low, high)
        shape = getattr(getattr(node.args[0], "meta", {}).get("val"), "shape", ())
        if name in ("sum", "cumsum", "argmax", "argmin"):
            dims = arguments.get("dim")
            dims = [dims] if isinstance(dims, int) else dims or range(len(shape))
            count = math.prod(of_number(shape[dim])[1] for dim in dims) if shape else 1
            return (0, count) if name.startswith("arg") else times(first, (0, count))
        return ANY

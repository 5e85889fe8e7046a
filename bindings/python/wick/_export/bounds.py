"""Gives a bound to each size that depends on values, since a file plans its memory ahead."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from typing import Any

import sympy
import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import ShapeEnv, free_unbacked_symbols, resolve_unbacked_bindings
from torch.utils._pytree import key_get, tree_leaves
from torch.utils._sympy.value_ranges import ValueRanges

from .blame import line_of
from .graphs import Recorder, fake, modules_of, stored
from .intervals import ANY, Interval, Intervals, of_number, times
from .sizes import Example

aten = torch.ops.aten

_NO_BOUND = 2**31 - 1  # A file holds sizes as int32.
# Without a bound, a size may be this many times the example's, scaled to the largest inputs.
_HEADROOM, _LEAST_GUESS = 8, 256
# Each of these gives at most one result for each element or row of its first argument.
_PER_ELEMENT = ("nonzero", "masked_select", "unique", "_unique")
_PER_ROW = ("nms",)


class Bounds:
    """What the caller states: one bound for all that have none, or bounds by the "file.py:line" that makes the size."""

    def __init__(self, stated: int | Mapping[str, int] | None) -> None:
        self._by_line = dict(stated) if isinstance(stated, Mapping) else {}
        self._for_all = None if isinstance(stated, Mapping) else stated
        self._unused = set(self._by_line)
        for bound in [*self._by_line.values(), *([] if self._for_all is None else [self._for_all])]:
            if type(bound) is not int or not 0 < bound < _NO_BOUND:
                raise ValueError(f"a bound must be a positive int below 2**31, not {bound!r}")

    def apply(self, program: ExportedProgram, example: Example) -> None:
        nodes = [node for module in modules_of(program) for node in module.graph.nodes]
        tensors = [leaf for node in nodes for leaf in tree_leaves(node.meta.get("val")) if isinstance(leaf, Tensor)]
        sizes = [size for tensor in tensors for size in tensor.shape if isinstance(size, torch.SymInt)]
        needed = {symbol for size in sizes for symbol in free_unbacked_symbols(size.node.expr)}
        if not needed:
            return
        env, intervals = sizes[0].node.shape_env, Intervals(lambda node: _constant(program, node))
        guesses = _Guesses(program, example)
        for node in nodes:
            intervals.add(node)
            for symbol, path in (resolve_unbacked_bindings(env, node.meta.get("unbacked_bindings")) or {}).items():
                symbol = env.replace(symbol)
                if symbol not in needed:
                    continue
                needed.remove(symbol)
                low, high = _within(_inferred(node, intervals), env.var_to_range[symbol])
                line = line_of(node)
                self._unused.discard(line)
                if line in self._by_line or high >= _NO_BOUND:
                    high = min(high, self._by_line.get(line) or self._for_all or guesses.at(node, path))
                _restrict(env, symbol, max(low, -abs(high)) if math.isinf(low) else low, high)

    def check_all_used(self) -> None:
        if self._unused:
            raise ValueError(f"bounds names {sorted(self._unused)}, where no size depends on values")


def _constant(program: ExportedProgram, node: Node) -> Tensor | None:
    """Buffers are left out, since another method may write to them."""
    signature = program.graph_signature
    name = (signature.inputs_to_parameters | signature.inputs_to_lifted_tensor_constants).get(node.name)
    return stored(program, name) if name and node.graph is program.graph else None


def _inferred(node: Node, intervals: Intervals) -> Interval:
    name = getattr(node.target, "__name__", "")
    if node.target is aten._local_scalar_dense.default:
        low, high = intervals.of(node)
        return low - abs(low) * 1e-6, high + abs(high) * 1e-6  # For rounding in float32.
    if (
        node.target is torch.ops.higher_order.cond
        or not node.args
        or not isinstance(first := fake(node.args[0]), Tensor)
    ):
        return ANY
    if node.target is aten.repeat_interleave.Tensor:
        return 0, times(intervals.of(node.args[0]), of_number(first.numel()))[1]
    if node.target in (aten.slice.Tensor, aten.slice_copy.Tensor):
        return 0, of_number(first.shape[node.args[1] if len(node.args) > 1 else 0])[1]
    if node.target is aten.index.Tensor:  # With a mask.
        return 0, max(of_number(index.numel())[1] for index in fake(node.args[1]) if index is not None)
    if name.startswith(_PER_ELEMENT + _PER_ROW):
        return 0, of_number(first.shape[0] if name.startswith(_PER_ROW) else first.numel())[1]
    return ANY


def _within(interval: Interval, known: ValueRanges[Any]) -> Interval:
    return max(interval[0], float(known.lower)), min(interval[1], float(known.upper))


def _restrict(env: ShapeEnv, symbol: sympy.Symbol, low: float, high: float) -> None:
    """Never to one value, which would make the size static."""
    low = min(low, high - 1)
    if symbol.is_integer:
        env.var_to_range[symbol] = ValueRanges(math.ceil(low), math.floor(high))
    else:
        env.var_to_range[symbol] = ValueRanges(float(low), float(high))
    env._update_version_counter()


class _Guesses:
    """Generous bounds, from the sizes that the example gives."""

    def __init__(self, program: ExportedProgram, example: Example) -> None:
        self._program, self._example = program, example
        self._seen: dict[Node, Any] | None = None

    def at(self, node: Node, path: Any) -> int:
        if self._seen is None:
            recorder = Recorder(self._program, lambda node, value: value if "unbacked_bindings" in node.meta else None)
            recorder.outputs(self._example.traced_inputs())
            self._seen = recorder.noted
        seen = abs(key_get(self._seen[node], path)) if node in self._seen else 0
        growth = max((variable.high / variable.example for variable in self._example.variables), default=1)
        guess = 2 ** math.ceil(math.log2(max(_LEAST_GUESS, _HEADROOM * seen * growth)))
        line = line_of(node)
        warnings.warn(
            f"the size that {line or node.name} takes from a tensor's values has no bound, so the file plans for "
            f"{guess}. To choose, pass bounds={{{line!r}: ...}}",
            stacklevel=2,
        )
        return guess

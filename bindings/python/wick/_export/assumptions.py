"""What the tracer assumed about dynamic sizes. A .pte file checks none of it, so it is checked here."""

from __future__ import annotations

import contextlib
import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from unittest import mock

import sympy
import torch
from executorch.exir.sym_util import eval_upper_bound
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from .blame import current_place, refusal
from .sizes import Axis, Example, Point, Variable

_NEAR_EACH_END = 24  # How many values of a variable to try at its ends, around the example, and at random.
_MOST_PROBES = 8


@dataclass(frozen=True)
class Assumption:
    condition: sympy.Basic
    place: str


@dataclass(frozen=True)
class Probe:
    """Sizes at which the file is worth comparing with PyTorch, and the assumption that they break, if any."""

    point: Point
    broken: Assumption | None = None


class Assumptions:
    """Those of one method."""

    def __init__(self, example: Example) -> None:
        self._example = example
        self._made: dict[sympy.Basic, Assumption] = {}
        self._symbols: dict[Axis, sympy.Symbol] = {}

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        def record(_: ShapeEnv, prefix: str, condition: sympy.Basic, **__: Any) -> None:
            if "suppressed" not in prefix and condition not in self._made:
                self._made[condition] = Assumption(condition, current_place())

        with mock.patch.object(ShapeEnv, "_log_guard", record):
            yield

    def check_bounds(self, program: ExportedProgram) -> None:
        """Refuses a program that takes less than the user declared."""
        for _, axis, size in self._sizes_in(program):
            if isinstance(size, torch.SymInt):
                self._symbols.setdefault(axis, size.node._expr)  # As it was before any assumption replaced it.
        for variable, axis, size in self._sizes_in(program):
            if not variable.required or variable.low == variable.high:
                continue
            bound, declared = eval_upper_bound(size), axis.size(variable.high)
            if isinstance(size, int) or size.node.expr.is_number:
                fixed = (
                    a.place for a in self._made.values() if a.condition.func is sympy.Eq and bound in a.condition.args
                )
                broken = self._broken_at({variable: variable.high if bound < declared else variable.low})
                raise refusal(
                    f"{axis.name} is declared dynamic, but the model fixes it at {bound}",
                    broken[-1].place if broken else next(fixed, ""),
                    "Keep the size away from int(), range(), len() and math functions, or export fixed-size chunks.",
                )
            if bound < declared:
                broken = self._broken_at({variable: variable.high})
                raise refusal(
                    f"{axis.name} is declared up to {declared}, but the traced graph holds only up to {bound}",
                    broken[0].place if broken else "",
                    f"Declare max={bound}, or make the choice with torch.cond or torch.sym_min.",
                )

    def probes(self) -> list[Probe]:
        """A second size, the smallest one, and for each assumption a size that breaks it, if one can be found."""
        variables = [v for v in self._example.variables if v.low < v.high and self._is_symbolic(v)]
        if not variables:
            return []
        probes = [Probe({v: _second_value(v) for v in variables})]
        unbroken = set(self._made.values())
        smallest = {variable: variable.low for variable in variables}
        singles = [{variable: value} for variable in variables for value in _values_to_try(variable)]
        for point in [smallest, *singles]:
            broken = self._broken_at(point, unbroken)
            if (broken or point is smallest) and len(probes) < _MOST_PROBES:
                probes.append(Probe(point, broken[0] if broken else None))
                unbroken.difference_update(broken)
        first_broken = self._broken_at(probes[0].point)
        return [Probe(probes[0].point, first_broken[0] if first_broken else None), *probes[1:]]

    def _is_symbolic(self, variable: Variable) -> bool:
        return variable.required or all(axis in self._symbols for axis in variable.axes)

    def _sizes_in(self, program: ExportedProgram) -> Iterator[tuple[Variable, Axis, Any]]:
        placeholders = zip(program.graph.find_nodes(op="placeholder"), program.graph_signature.input_specs, strict=True)
        inputs = [node.meta["val"] for node, spec in placeholders if spec.kind == InputKind.USER_INPUT]
        for variable in self._example.variables:
            for axis in variable.axes:
                yield variable, axis, inputs[axis.leaf].shape[axis.dim]

    def _broken_at(self, point: Point, among: set[Assumption] | None = None) -> list[Assumption]:
        sizes = {
            self._symbols[axis]: sympy.Integer(axis.size(point.get(variable, variable.example)))
            for variable in self._example.variables
            for axis in variable.axes
            if axis in self._symbols
        }
        candidates = (made for made in self._made.values() if among is None or made in among)
        return [assumption for assumption in candidates if _is_false(assumption.condition, sizes)]


def _is_false(condition: sympy.Basic, sizes: dict[sympy.Symbol, sympy.Integer]) -> bool:
    try:
        return condition.xreplace(sizes) is sympy.false
    except (ZeroDivisionError, AssertionError):  # The sizes are too small for the model, as another condition says.
        return False


def _second_value(variable: Variable) -> int:
    """Far enough from the example to change a count of frames or patches, and near enough to be quick."""
    step = variable.example // 3 | 1
    above, below = min(variable.example + step, variable.high), max(variable.example - step, variable.low)
    return above if above - variable.example >= variable.example - below else below


def _values_to_try(variable: Variable) -> list[int]:
    """Those nearest to the example first: they are the likeliest to be valid, and the quickest to run."""
    draw = random.Random(0)
    values = {draw.randint(variable.low, variable.high) for _ in range(_NEAR_EACH_END)}
    for step in range(_NEAR_EACH_END):
        values |= {variable.low + step, variable.example - step, variable.example + step, variable.high - step}
    values |= {2**power for power in range(variable.high.bit_length())}
    return sorted((v for v in values if variable.low <= v <= variable.high), key=lambda v: abs(v - variable.example))

"""What the tracer assumed about dynamic sizes. A .pte file checks none of it, so it is checked here."""

from __future__ import annotations

import bisect
import contextlib
import functools
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from unittest import mock

import sympy
import torch
from executorch.exir.sym_util import eval_upper_bound
from torch import Tensor
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis

from .._errors import ExportError
from .blame import current_place, refusal
from .branches import is_models_branch
from .sizes import Axis, Example, Point, Variable

_NEAR_EACH_END = 24  # How many values of a variable to try at its ends, around the example, and at random.
_MOST_PROBES = 8


@dataclass(frozen=True)
class Assumption:
    condition: sympy.Basic
    place: str
    symbols: Mapping[sympy.Symbol, tuple[Variable, Axis]] = field(compare=False)
    is_branch: bool = False  # The model's own code asked.

    def is_false_at(self, point: Point) -> bool:
        sizes = {
            symbol: sympy.Integer(axis.size(point.get(variable, variable.example)))
            for symbol, (variable, axis) in self.symbols.items()
        }
        try:
            return self.condition.xreplace(sizes) is sympy.false
        except (ZeroDivisionError, AssertionError):  # The sizes are too small for the model, as another one says.
            return False

    def turning_value(self, variable: Variable, others: Point) -> int:
        """Where its two sides cross, as they do at 8000 in `n // 160 != 50`. Any value, if they never do."""
        below = replace(self, condition=self.condition.lhs < self.condition.rhs)
        first = below.is_false_at({**others, variable: variable.low})
        values = range(variable.low, variable.high)
        return variable.low + bisect.bisect(
            values, False, key=lambda v: below.is_false_at({**others, variable: v}) != first
        )

    def evaluate(self, inputs: Sequence[Any]) -> Tensor:
        """On the flat inputs of a call, in a way that can be traced."""
        sizes = {symbol: inputs[axis.leaf].shape[axis.dim] for symbol, (_, axis) in self.symbols.items()}

        def truth(part: sympy.Basic) -> Tensor:
            if isinstance(part, sympy.And | sympy.Or):
                combine = torch.logical_and if isinstance(part, sympy.And) else torch.logical_or
                return functools.reduce(combine, map(truth, part.args))
            return torch.scalar_tensor(sympy_interp(PythonReferenceAnalysis, sizes, part), dtype=torch.bool)

        return truth(self.condition)


@dataclass(frozen=True)
class Probe:
    """Sizes at which the file is worth comparing with PyTorch, and the assumption that they break, if any."""

    point: Point
    broken: Assumption | None = None


class BrokenAssumption(Exception):
    """A refusal that a trace at another size may cure, because the example's size took one side of a branch."""

    def __init__(self, error: ExportError, assumption: Assumption | None, fixes_size: bool = False) -> None:
        super().__init__(error)
        self.error, self.assumption, self.fixes_size = error, assumption, fixes_size


class Assumptions:
    """Those of one trace."""

    def __init__(self, example: Example) -> None:
        self._example = example
        self._made: dict[sympy.Basic, Assumption] = {}
        self._symbols: dict[sympy.Symbol, tuple[Variable, Axis]] = {}

    def __contains__(self, assumption: Assumption | None) -> bool:
        return any(made is assumption for made in self._made.values())

    def branches(self) -> list[Assumption]:
        return [made for made in self._made.values() if made.is_branch]

    def knows(self, assumption: Assumption) -> bool:
        return assumption.condition in self._made

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        def record(_: ShapeEnv, prefix: str, condition: sympy.Basic, **__: Any) -> None:
            if "suppressed" not in prefix and condition not in self._made:
                self._made[condition] = Assumption(condition, current_place(), self._symbols, is_models_branch())

        with mock.patch.object(ShapeEnv, "_log_guard", record):
            yield

    def learn_symbols(self, program: ExportedProgram) -> None:
        for variable, axis, size in self._sizes_in(program):
            if isinstance(size, torch.SymInt):
                self._symbols[size.node._expr] = variable, axis  # As it was before any assumption replaced it.

    def check_bounds(self, program: ExportedProgram, takes: Callable[[Point], bool]) -> None:
        """Refuses a program that holds for less than the user declared, of the sizes that it `takes`."""
        for variable, axis, size in self._sizes_in(program):
            if not variable.required or variable.low == variable.high:
                continue
            bound, declared = eval_upper_bound(size), axis.size(variable.high)
            others = (point for point in self._points([variable]) if takes(point))
            if isinstance(size, int) or size.node.expr.is_number:
                if (other := next((each for each in others if axis.size(each[variable]) != bound), None)) is None:
                    continue
                fixed = (
                    a.place for a in self._made.values() if a.condition.func is sympy.Eq and bound in a.condition.args
                )
                broken = self._broken_at(other)
                error = refusal(
                    f"{axis.name} is declared dynamic, but the model fixes it at {bound}",
                    broken[-1].place if broken else next(fixed, ""),
                    "Keep the size away from loops, lists and NumPy, or export for one size, without dynamic_shapes.",
                )
                raise BrokenAssumption(error, broken[-1] if broken else None, fixes_size=True)
            if larger := next((each for each in others if axis.size(each[variable]) > bound), None):
                limits = (
                    made for made in self._broken_at(larger) if made.is_false_at(larger | {variable: variable.high})
                )
                limit = next(limits, None)
                error = refusal(
                    f"{axis.name} is declared up to {declared}, but the traced graph holds only up to {bound}",
                    limit.place if limit else "",
                    f"Declare max={bound}, or make the choice with torch.cond or torch.sym_min.",
                )
                raise BrokenAssumption(error, limit)

    def probes(self, takes: Callable[[Point], bool]) -> list[Probe]:
        """A second size, the smallest one, and for each assumption a size that breaks it, if one can be found."""
        variables = [v for v in self._example.variables if v.low < v.high and self._is_symbolic(v)]
        if not variables:
            return []
        second, smallest = {v: _second_value(v) for v in variables}, {v: v.low for v in variables}
        musts = [second, smallest, *([self._example.moved] if self._example.moved else [])]
        probes = [Probe(point, next(iter(self._broken_at(point)), None)) for point in musts if takes(point)]
        unbroken = [made for made in self._made.values() if not any(made.is_false_at(p.point) for p in probes)]
        for point in self._points(variables):
            broken = [made for made in unbroken if made.is_false_at(point)]
            if broken and takes(point) and len(probes) < _MOST_PROBES:
                probes.append(Probe(point, broken[0]))
                unbroken = [made for made in unbroken if made not in broken]
        return probes

    def way_around(self, assumption: Assumption, takes: Callable[[Point], bool]) -> Point | None:
        """Sizes that break it. Preferably they are neither tiny, nor the first that do, nor next to the traced ones:
        there some size would be 0 or 1, which the tracer takes for a constant."""
        traced = self._example.traceable()

        def is_near(point: Point) -> bool:
            return any(0 < abs(value - traced.get(v, v.example)) <= 2 or value <= 2 for v, value in point.items())

        points = [
            each for each in self._points(self._example.variables) if assumption.is_false_at(each) and takes(each)
        ]
        candidates = [point for point in points if not is_near(point)] or points
        return candidates[:4][-1] if candidates else None

    def _points(self, variables: Sequence[Variable]) -> Iterator[dict[Variable, int]]:
        """Each differs from the traced sizes in one variable. Then all grow together, as for a limit on an area."""
        moved = self._example.moved
        limits = {int(number) for condition in self._made for number in condition.atoms(sympy.Integer)}
        relations = [made for made in self.branches() if made.condition.is_Relational]
        for variable in variables:
            turns = {made.turning_value(variable, moved) for made in relations}
            yield from ({**moved, variable: value} for value in _values_to_try(variable, limits | turns))
        for halvings in range(8, -1, -1) if relations and len(variables) > 1 else ():
            yield {v: v.example + (v.high - v.example >> halvings) for v in variables}

    def _is_symbolic(self, variable: Variable) -> bool:
        return variable.required or {axis for _, axis in self._symbols.values()}.issuperset(variable.axes)

    def _sizes_in(self, program: ExportedProgram) -> Iterator[tuple[Variable, Axis, Any]]:
        placeholders = zip(program.graph.find_nodes(op="placeholder"), program.graph_signature.input_specs, strict=True)
        inputs = [node.meta["val"] for node, spec in placeholders if spec.kind == InputKind.USER_INPUT]
        for variable in self._example.variables:
            for axis in variable.axes:
                yield variable, axis, inputs[axis.leaf].shape[axis.dim]

    def _broken_at(self, point: Point) -> list[Assumption]:
        return [assumption for assumption in self._made.values() if assumption.is_false_at(point)]


def _second_value(variable: Variable) -> int:
    """Far enough from the example to change a count of frames or patches, and near enough to be quick."""
    step = variable.example // 3 | 1
    above, below = min(variable.example + step, variable.high), max(variable.example - step, variable.low)
    return above if above - variable.example >= variable.example - below else below


def _values_to_try(variable: Variable, limits: set[int]) -> list[int]:
    """Those nearest to the example first: they are the likeliest to be valid, and the quickest to run."""
    draw = random.Random(0)
    values = {draw.randint(variable.low, variable.high) for _ in range(_NEAR_EACH_END)}
    for step in range(_NEAR_EACH_END):
        values |= {variable.low + step, variable.example - step, variable.example + step, variable.high - step}
    values |= {2**power for power in range(variable.high.bit_length())}
    values |= {abs(limit) + step for limit in limits for step in (-1, 0, 1)}
    return sorted((v for v in values if variable.low <= v <= variable.high), key=lambda v: abs(v - variable.example))

"""Looks for sides of a model's branches that verification has missed.

It runs one size for each condition, on the example's values. That misses the second half of `if h > 40 and w > 40`,
a clamp that those values never reach, and anything in a model that draws random numbers.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from torch.export import ExportedProgram

from .._errors import ExportError
from .blame import line_of
from .graphs import calls_in
from .sides import Side, side_at

_MOST_TRACES = 4
# Whether these do anything shows in any values, so a side that only adds or skips them needs no graph of its own.
_LAYOUT = {
    *("pad", "constant_pad_nd", "cat", "slice", "narrow", "alias", "view", "reshape", "contiguous", "zeros"),
    *("new_zeros", "sym_size", "sym_numel", "_assert_scalar", "_assert_tensor_metadata"),
}


def missed_sides(sides: Sequence[Side], trace: Callable[[Side], ExportedProgram]) -> list[Side]:
    """Those that compute something else than the side which takes their calls now. `trace` gives a side its `work`."""
    missed: list[Side] = []
    waiting = [(side, side, branch) for side in sides for branch in side.assumptions.branches()]
    traces = 0
    while waiting and traces < _MOST_TRACES:
        owner, parent, branch = waiting.pop(0)

        def is_open(point: Any, owner: Side = owner, parent: Side = parent) -> bool:
            return parent.takes(point) and side_at([*sides, *missed], point) is owner

        if (point := parent.assumptions.way_around(branch, is_open)) is None:
            continue
        scout = Side(replace(parent.example, moved=point), (*parent.broken, branch))
        traces += 1
        try:
            trace(scout)
        except ExportError:  # Most often, the model refuses this size.
            continue
        if scout.work != owner.work:
            missed.append(scout)
        else:
            waiting[:0] = [
                (owner, scout, each) for each in scout.assumptions.branches() if not parent.assumptions.knows(each)
            ]
    return missed


def work_of(program: ExportedProgram) -> Counter[Any]:
    """What a traced graph computes, in a form that is the same at any size."""
    return Counter(
        (line_of(node), node.target, *(repr(value) for value in node.args if isinstance(value, int | float)))
        for node in calls_in(program)
        if node.target._schema.name.removeprefix("aten::") not in _LAYOUT
    )

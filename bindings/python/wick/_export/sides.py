"""A method that branches on a dynamic size is traced once for each side, and the file chooses among them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn
from torch.export import ExportedProgram
from torch.utils._pytree import tree_leaves

from .assumptions import Assumption, Assumptions, Probe
from .sizes import Example, Point


@dataclass(eq=False)
class Side:
    """It takes the calls that break each of `broken`, and that no later side takes."""

    example: Example
    broken: tuple[Assumption, ...] = ()
    graph: ExportedProgram | None = None
    work: Counter[Any] = field(default_factory=Counter)  # What its trace computes.
    assumptions: Assumptions = field(init=False)

    def __post_init__(self) -> None:
        self.assumptions = Assumptions(self.example)

    def takes(self, point: Point) -> bool:
        return all(assumption.is_false_at(point) for assumption in self.broken)


def side_at(sides: Sequence[Side], point: Point) -> Side:
    return next(side for side in reversed(sides) if side.takes(point))


def probes_of(sides: Sequence[Side]) -> list[Probe]:
    def own(side: Side) -> list[Probe]:
        return side.assumptions.probes(lambda point: side_at(sides, point) is side)

    return [probe for side in sides for probe in own(side)]


class Choice(nn.Module):
    """Gives, from the last side to the second, whether it takes the call."""

    def __init__(self, sides: Sequence[Side]) -> None:
        super().__init__()
        self._sides = sides

    def forward(self, *inputs: Any) -> list[torch.Tensor]:
        leaves = tree_leaves(inputs)
        return [
            torch.stack([~assumption.evaluate(leaves) for assumption in side.broken]).all()
            for side in self._sides[:0:-1]
        ]

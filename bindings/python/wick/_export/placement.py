"""Gives offsets to blocks of memory so that the arena is small. It knows nothing of graphs."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_WORK = 30_000  # How many blocks the search places in all.


@dataclass(frozen=True, eq=False)
class Block:
    size: int
    first: int  # The steps in which it is alive.
    last: int


Overlaps = Mapping[tuple[Block, Block], int]
"""A result that may lie over an input, and how far below that it must start at least. With 0, just at its start."""


def place(blocks: Sequence[Block], overlaps: Overlaps) -> dict[Block, int]:
    """Each block goes as low as it can, so only their order matters. A seeded search improves on the usual orders."""
    neighbours = {a: [b for b in blocks if b is not a and a.first <= b.last and b.first <= a.last] for a in blocks}

    def attempt(order: list[Block]) -> tuple[int, list[Block], dict[Block, int]]:
        offsets: dict[Block, int] = {}
        for block in order:
            offsets[block] = _lowest(block, {b: offsets[b] for b in neighbours[block] if b in offsets}, overlaps)
        return extent(offsets), order, offsets

    starts = (
        sorted(blocks, key=lambda b: -b.size),
        sorted(blocks, key=lambda b: -b.last),
        sorted(blocks, key=lambda b: b.first),
    )
    best = min(map(attempt, starts), key=lambda outcome: outcome[0])
    draw = random.Random(0)
    for _ in range(min(_WORK // len(blocks), 20 * len(blocks)) if blocks else 0):
        order = list(best[1])
        order.insert(draw.randrange(len(order)), order.pop(draw.randrange(len(order))))
        best = min(attempt(order), best, key=lambda outcome: outcome[0])
    return best[2]


def extent(offsets: Mapping[Block, int]) -> int:
    return max((offset + block.size for block, offset in offsets.items()), default=0)


def _lowest(block: Block, placed: Mapping[Block, int], overlaps: Overlaps) -> int:
    barred = []  # Open intervals of offsets.
    for other, at in placed.items():
        below, above = overlaps.get((block, other)), overlaps.get((other, block))
        low, high = at - min(below or block.size, block.size), at + min(above or other.size, other.size)
        barred += [(low, at), (at, high)] if 0 in (below, above) else [(low, high)]
    offset = 0
    for low, high in sorted(barred):
        if low < offset < high:
            offset = high
    return offset

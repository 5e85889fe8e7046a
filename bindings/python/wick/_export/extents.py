"""The most that a size can be, for planning memory.

The stock exporter lets each mention of a symbol vary on its own, so it plans `n * (n + 1) // n` for the largest
numerator over the smallest denominator. That is a terabyte for attention with relative positions.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Mapping
from typing import Any
from unittest import mock

import sympy
from executorch.exir.passes import sym_shape_eval_pass
from executorch.exir.sym_util import eval_upper_bound
from torch.utils._sympy.value_ranges import ValueRanges, bound_sympy

_MOST_SPLITS, _CLOSE_ENOUGH = 64, 1.25

_Box = Mapping[sympy.Symbol, ValueRanges[Any]]


def tight_extents() -> contextlib.AbstractContextManager[Any]:
    largest = functools.cache(lambda expression, box: _largest(expression, dict(box)))

    def upper_bound(size: Any) -> int:
        loose = eval_upper_bound(size)
        if isinstance(size, int):
            return loose
        expression, ranges = size.node.expr, size.node.shape_env.var_to_range
        box = frozenset((symbol, ranges[symbol]) for symbol in expression.free_symbols)
        if not all(each.lower.is_Integer and each.upper.is_Integer and each.lower > 0 for _, each in box):
            return loose
        return min(loose, largest(expression, box))

    return mock.patch.object(sym_shape_eval_pass, "eval_upper_bound", upper_bound)


def _largest(expression: sympy.Expr, whole: _Box) -> Any:
    """Keeps splitting the part of the ranges that has the highest bound. At any step, that bound holds for all."""

    def bounded(box: _Box) -> tuple[Any, _Box]:
        return bound_sympy(expression, dict(box)).upper, box

    reached, _ = bounded({symbol: ValueRanges.wrap(each.upper) for symbol, each in whole.items()})
    parts = [bounded(whole)]
    for _ in range(_MOST_SPLITS):
        bound, box = parts[-1]
        if bound <= reached * _CLOSE_ENOUGH or all(each.is_singleton() for each in box.values()):
            break
        widths = {symbol: (each.upper / each.lower, symbol.name) for symbol, each in box.items()}
        symbol = max(widths, key=widths.__getitem__)
        low, high = int(box[symbol].lower), int(box[symbol].upper)
        middle = (low + high) // 2
        parts[-1:] = [bounded({**box, symbol: ValueRanges(*ends)}) for ends in ((low, middle), (middle + 1, high))]
        parts.sort(key=lambda part: part[0])
    return int(parts[-1][0]) if parts[-1][0].is_Integer else parts[-1][0]

"""How far an output is from PyTorch's."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

# Wide enough for the rounding of a deep network whose sums run in another order. Other dtypes must match exactly.
_TOLERANCES = {torch.float64: 1e-7, torch.float32: 1e-3, torch.float16: 2e-2, torch.bfloat16: 1e-1}


def tolerance_for(dtype: torch.dtype, chosen: float | None) -> float:
    return _TOLERANCES.get(dtype.to_real(), 0.0) if chosen is None else chosen


def difference_in_form(got: Any, want: Any, judge: str = "PyTorch") -> str | None:
    """Says how the dtype or the shape differs, if it does."""

    def form(value: Any) -> str:
        if isinstance(value, Tensor):
            return f"{str(value.dtype).removeprefix('torch.')} {list(value.shape)}"
        return type(value).__name__

    return None if form(got) == form(want) else f"it is {form(got)}, where {judge} gives {form(want)}"


def difference_in_values(
    got: Any, want: Any, tolerance: float | None, slack: float = 0.0, judge: str = "PyTorch"
) -> str | None:
    """Says how the values differ, if they do by more than the relative tolerance and the absolute slack."""
    if want is None or isinstance(want, str):
        return None
    got, want = _as_tensor(got), _as_tensor(want)
    if is_inexact(want):
        tolerance = tolerance_for(want.dtype, tolerance)
        got, want = _widened(got), _widened(want)
        differs = (got != want) & ~(got.isnan() & want.isnan())
        # Elements that agree exactly say nothing about the scale of the rounding, and may be huge: masks.
        sizes = want[differs & want.isfinite()].abs()
        typical = float(sizes.square().mean().sqrt()) if sizes.numel() > 0 else 0.0
        close = (got - want).abs() <= tolerance * (want.abs() + typical + 0.01) + slack
        wrong = differs & ~(close & want.isfinite())
    else:
        wrong = got != want
    if not wrong.any():
        return None
    distance = (_widened(got) - _widened(want)).abs().nan_to_num(torch.inf).where(wrong, -1)
    worst = tuple(int(index) for index in torch.unravel_index(distance.argmax(), want.shape))
    return (
        f"{int(wrong.sum())} of {want.numel()} elements differ, by up to {float(distance[worst]):.3g}: "
        f"at {list(worst)} it is {got[worst].item()}, where {judge} gives {want[worst].item()}"
    )


def relative_error(got: Any, want: Any) -> float:
    """The norm of the difference over the norm of `want`. For integers, the share of elements that differ."""
    if want is None or isinstance(want, str):
        return 0.0
    got, want = _as_tensor(got), _as_tensor(want)
    if not is_inexact(want):
        return int((got != want).sum()) / max(want.numel(), 1)
    got, want = _widened(got), _widened(want)
    same = (got == want) | (got.isnan() & want.isnan())
    distance = float((got - want)[~same].norm().nan_to_num(torch.inf, torch.inf))
    return distance / (float(want[want.isfinite()].norm()) or 1.0)


def largest_difference(got: Tensor, want: Tensor) -> float:
    """Infinite unless NaN and the infinities are in the same places."""
    got, want = _widened(got), _widened(want)
    same = (got == want) | (got.isnan() & want.isnan())
    return 0.0 if same.all() else float((got - want)[~same].abs().nan_to_num(torch.inf, torch.inf).max())


def is_inexact(value: Any) -> bool:
    return isinstance(value, Tensor) and (value.is_floating_point() or value.is_complex())


def _as_tensor(value: Any) -> Tensor:
    return torch.as_tensor(value, dtype=torch.float64 if isinstance(value, float) else None)


def _widened(tensor: Tensor) -> Tensor:
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)

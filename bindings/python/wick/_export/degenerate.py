"""Checks the optimizer on flat and zero-padded inputs, where sums drift and 0/0 arises as they never do on noise.

Many a valid model gives only amplified rounding there: the norm of a constant, the phase of silence, the largest of
equal scores. So a difference counts only beyond what PyTorch's other rounding, or a nudge of the input, also causes.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from .compare import difference_in_form, difference_in_values, is_inexact, largest_difference, tolerance_for
from .model import Inputs

Outputs = Sequence[Any]
Run = Callable[[Inputs], Outputs | Exception]  # From the first state. It returns a refusal, and does not raise it.

# Relative to an input's size. It is a hundred roundings in float32, since sums average it away.
_LEAST_NUDGE = 1e-5
# A few witnesses see only a part of what rounding can do.
_MARGIN = 16.0
_CODES_OF_SLACK = 3


@dataclass(frozen=True)
class Trial:
    """One method, run in three ways."""

    optimized: Run
    reference: Run
    eager: Run
    example: Inputs
    precision: float  # The coarsest relative step of the numbers inside it.
    tolerance: float | None
    has_codes: bool

    def differences(self) -> Iterator[tuple[str, str]]:
        """Each occasion on which the optimizer is at fault, and how."""
        if not any(map(is_inexact, tree_leaves(self.example))):
            return
        usual = self.optimized(self.example)
        if isinstance(usual, Exception):
            return  # It needs the state that another method leaves.
        floors = [self._floor(output) for output in usual]
        for occasion, change in (("on a flat input", _flat), ("on a zero-padded input", _zero_padded)):
            if difference := self._difference(_changed(self.example, change), floors):
                yield occasion, difference

    def _floor(self, usual: Any) -> float:
        """An output that cancels to nothing is no more exact than at its usual size."""
        if not is_inexact(usual):
            return 0.0
        floor = tolerance_for(usual.dtype, self.tolerance) * _size_of(usual)
        if not self.has_codes or usual.numel() == 0:
            return floor
        # Sums of integers round a few codes the other way than floats do. No nudge shows that, if it changes no code.
        return max(floor, _CODES_OF_SLACK / 127 * float(usual.abs().nan_to_num(0, 0).max()))

    def _difference(self, inputs: Inputs, floors: Sequence[float]) -> str | None:
        got, eager = self.optimized(inputs), self.eager(inputs)
        if self._agree(got, eager, floors):
            return None  # Which spares the time of the plain loops.
        want = self.reference(inputs)
        if isinstance(want, Exception) or self._agree(got, want, floors):
            return None
        results = [eager, *map(self.reference, self._nudged(inputs))]
        witnesses = [result for result in results if not isinstance(result, Exception)]
        if len(witnesses) < len(results):
            return None  # The input is at the edge of what the model takes.
        if isinstance(got, Exception):
            return f"it is refused, though not with reference=True: {got}"
        for index, floor in enumerate(floors):
            if difference := self._unexplained(got[index], want[index], [each[index] for each in witnesses], floor):
                return f"in output {index}, {difference}"
        return None

    def _unexplained(self, got: Any, want: Any, witnesses: Sequence[Any], floor: float) -> str | None:
        if not any(self._compare(witness, want, floor) for witness in witnesses):
            return self._compare(got, want, floor + _MARGIN * _spread(witnesses, want))
        spread = _spread(witnesses, want) if is_inexact(want) else math.inf
        if spread == math.inf or difference_in_form(got, want):
            return None
        # Where rounding decides the result, it also decides whether that is finite.
        return self._compare(got.where(got.isfinite() & want.isfinite(), want), want, floor + _MARGIN * spread)

    def _agree(self, got: Outputs | Exception, want: Outputs | Exception, floors: Sequence[float]) -> bool:
        if isinstance(got, Exception) or isinstance(want, Exception):
            return False
        return not any(map(self._compare, got, want, floors))

    def _compare(self, got: Any, want: Any, slack: float) -> str | None:
        judge = "reference=True"
        return difference_in_form(got, want, judge) or difference_in_values(got, want, self.tolerance, slack, judge)

    def _nudged(self, inputs: Inputs) -> Iterator[Inputs]:
        """In opposite pairs, so that a tie is broken both ways."""
        step = max(4 * self.precision, _LEAST_NUDGE)
        for seed, sign in ((0, 1), (0, -1), (1, 1), (1, -1)):
            yield _changed(inputs, _nudge(sign * step, torch.Generator().manual_seed(seed)))


def _changed(inputs: Inputs, change: Callable[[Tensor], Tensor]) -> Inputs:
    """Integers stay, since they are indices and lengths. So do the 8-bit floats, in which PyTorch cannot compute."""
    changed: Inputs = tree_map(lambda x: change(x) if is_inexact(x) and x.itemsize > 1 else x, inputs)
    return changed


def _size_of(tensor: Tensor) -> float:
    """The median magnitude, which a mask's huge elements do not move much, of those that have one."""
    sizes = tensor.to(torch.complex128).abs()
    sizes = sizes[sizes.isfinite() & (sizes > 0)]
    return float(sizes.median()) if sizes.numel() > 0 else 1.0


def _flat(tensor: Tensor) -> Tensor:
    return torch.full_like(tensor, _size_of(tensor))


def _zero_padded(tensor: Tensor) -> Tensor:
    """Any dimension may be the one that is padded, so the last quarter of each is."""
    kept = tuple(slice(size - size // 4) for size in tensor.shape)
    padded = torch.zeros_like(tensor)
    padded[kept] = tensor[kept]
    return padded


def _nudge(step: float, generator: torch.Generator) -> Callable[[Tensor], Tensor]:
    def nudge(tensor: Tensor) -> Tensor:
        noise = 2 * torch.rand(tensor.shape, generator=generator) - 1
        return (tensor + noise * (step * _size_of(tensor))).to(tensor.dtype)

    return nudge


def _spread(witnesses: Sequence[Any], want: Any) -> float:
    if any(difference_in_form(witness, want) for witness in witnesses):
        return math.inf
    return max(largest_difference(witness, want) for witness in witnesses) if is_inexact(want) else 0.0

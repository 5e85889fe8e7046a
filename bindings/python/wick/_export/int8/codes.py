"""Tensors of integers that stand for floats, and the fixed-point numbers that scale them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

Order = tuple[int, ...]  # A tensor's dimensions, from the outermost in memory to the innermost.


@dataclass(frozen=True)
class Quantization:
    """A code stands for (code - zero_point) * scale."""

    scale: float
    zero_point: int
    dtype: torch.dtype = torch.int8

    @staticmethod
    def spanning(low: float, high: float) -> Quantization:
        low, high = min(low, 0), max(high, 0)
        scale = float(torch.tensor(max((high - low) / 255, 1e-30)))  # As float32 has it.
        return Quantization(scale, round(-128 - low / scale))

    @property
    def arguments(self) -> tuple[Any, ...]:
        """Those of quantize_per_tensor and its inverse."""
        limits = torch.iinfo(self.dtype)
        return self.scale, self.zero_point, limits.min, limits.max, self.dtype

    def encode(self, values: Tensor) -> Tensor:
        limits = torch.iinfo(self.dtype)
        codes = (values.float().nan_to_num(0) / self.scale).round() + self.zero_point
        return codes.clamp(limits.min, limits.max).to(self.dtype)

    def decode(self, codes: Tensor) -> Tensor:
        return (codes.float() - self.zero_point) * self.scale

    def code_for(self, value: float) -> int:
        return int(self.encode(torch.tensor(value)))

    def output(self, bounds: tuple[float, float] = (-math.inf, math.inf)) -> tuple[int, int, int]:
        """The last three arguments of most integer operators."""
        return self.zero_point, self.code_for(bounds[0]), self.code_for(bounds[1])


@dataclass(frozen=True, eq=False)
class Codes:
    """A permutation costs nothing until a layer needs another order, so images stay channels-last between layers."""

    value: Any  # A proxy of the tensor whose dimension i is dimension order[i] of the float one.
    quantization: Quantization
    order: Order
    shape: tuple[int | str, ...]  # Of the float one.
    flattened: Codes | None = None  # What it is a flattened copy of, with the batch first in both.
    _arranged: dict[Order, Any] = field(default_factory=dict, init=False)

    def arranged(self, order: Sequence[int] | None = None) -> Any:
        """The value in another order: by default, that of the float tensor."""
        order = tuple(range(len(self.shape)) if order is None else order)
        if order == self.order:
            return self.value
        if order not in self._arranged:
            dims = [self.order.index(dim) for dim in order]
            if self.without_units(order) == self.without_units(self.order):
                self._arranged[order] = self.value.reshape([self.value.shape[dim] for dim in dims])
            else:
                self._arranged[order] = self.value.permute(dims).contiguous()
        return self._arranged[order]

    def without_units(self, dims: Sequence[int]) -> list[int]:
        return [dim for dim in dims if self.shape[dim] != 1]

    def image(self) -> Any:
        """As [batch, height, width, channels]. A signal has a height of 1."""
        value = self.arranged(channels_last(len(self.shape)))
        return value if len(self.shape) == 4 else value.reshape(value.shape[0], 1, value.shape[1], value.shape[2])


def channels_last(rank: int) -> Order:
    return (0, *range(2, rank), 1)


def every_code() -> Tensor:
    return torch.arange(-128, 128).to(torch.int8)


def fixed_point(factor: float, bits: int = 31, most_shift: int = 62) -> tuple[int, int]:
    """A multiplier of at most `bits` bits, and a shift, such that multiplier / 2**shift is nearest to `factor`."""
    shift = min(max(bits - math.frexp(factor)[1], 1), most_shift) if factor else most_shift
    return min(round(factor * 2**shift), 2**bits - 1), shift


def quantize_weights(weight: Tensor, bias: Tensor, input_scale: float, output_scale: float) -> tuple[Tensor, Tensor]:
    """The codes of the weights, and a row of bias, multiplier and shift for each output channel, which comes first."""
    rows, bias = weight.float().flatten(1), bias.double()
    # A channel of tiny weights gets a coarser scale, in whose units its bias still fits in 32 bits.
    scales = torch.maximum(rows.abs().amax(1).double() / 127, bias.abs() / input_scale / 2**30).clamp(min=1e-30)
    codes = (rows / scales.float()[:, None]).round().to(torch.int8).view(weight.shape)
    units = (scales * input_scale).tolist()
    scalings = [
        (round(b / unit), *fixed_point(unit / output_scale)) for b, unit in zip(bias.tolist(), units, strict=True)
    ]
    return codes, torch.tensor(scalings, dtype=torch.int32)

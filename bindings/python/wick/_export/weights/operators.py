"""Tells PyTorch the schemas and the meaning of wick_quantized, whose operators are in portable_ops/quantized.

Files hold these names, so neither the parameters nor the meaning of a version ever change.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

BLOCK = 32  # So many activations share a scale if they go by blocks, and groups of weights are multiples of it.
_PANEL = 16
_LEAST_SCALE = torch.finfo(torch.float32).tiny

library = torch.library.Library("wick_quantized", "DEF")


@dataclass(frozen=True)
class Coded:
    """A matrix with a row for each output. Each row is cut into as many equal groups as it has scales."""

    codes: Tensor  # int8, perhaps with zeros after the last input.
    scales: Tensor  # float32 or bfloat16
    bits: int

    def decoded(self, inputs: int) -> Tensor:
        groups = self.codes.unflatten(1, (self.scales.shape[1], -1))
        return (groups * self.scales.float()[:, :, None]).flatten(1)[:, :inputs]

    def panels(self) -> tuple[Tensor, Tensor]:
        """The codes and the scales, as kernels/quantized/weights.h lays them out."""
        codes, scales = (F.pad(each, (0, 0, 0, -len(each) % _PANEL)) for each in (self.codes, self.scales))
        if self.bits == 4:
            nibbles = (codes + 8).to(torch.uint8).unflatten(1, (-1, 2, 4))
            codes = (nibbles[:, :, 0] | nibbles[:, :, 1] << 4).flatten(1)
        codes = codes.unflatten(1, (-1, 4)).unflatten(0, (-1, _PANEL)).transpose(1, 2)
        scales = scales.unflatten(0, (-1, _PANEL)).transpose(1, 2)
        return tuple(each.clone(memory_format=torch.contiguous_format) for each in (codes, scales))


def _weight(codes: Tensor, scales: Tensor, shape: Sequence[int]) -> Tensor:
    rows = codes.transpose(1, 2).flatten(0, 1)
    if codes.dtype == torch.uint8:
        rows = torch.cat([rows & 15, rows >> 4], 2).to(torch.int8) - 8
    coded = Coded(rows.flatten(1), scales.transpose(1, 2).flatten(0, 1), 8)
    return coded.decoded(math.prod(shape[1:]))[: shape[0]].reshape(shape).contiguous()


def round_spans(x: Tensor, dims: int) -> Tensor:
    if x.numel() == 0:
        return x.clone()
    spans = x.flatten(x.dim() - dims)
    low, high = spans.amin(-1, keepdim=True).clamp(max=0), spans.amax(-1, keepdim=True).clamp(min=0)
    scale = (high / 255 - low / 255).clamp(min=_LEAST_SCALE)
    zero = (-128 - low / scale).clamp(-128, 127).round()
    return ((spans * (1 / scale)).round().clamp(-128 - zero, 127 - zero) * scale).reshape(x.shape).contiguous()


def round_blocks(x: Tensor) -> Tensor:
    blocks = F.pad(x, (0, -x.shape[-1] % BLOCK)).unflatten(-1, (-1, BLOCK))
    scale = (blocks.abs().amax(-1, keepdim=True) / 127).clamp(min=_LEAST_SCALE)
    return ((blocks * (1 / scale)).round() * scale).flatten(-2)[..., : x.shape[-1]].contiguous()


def _declare(name: str, parameters: str, real: Callable[..., Tensor], fake: Callable[..., Tensor]) -> None:
    library.define(f"{name}({parameters}) -> Tensor")
    library.define(f"{name}.out({parameters}, *, Tensor(a!) out) -> Tensor(a!)")
    library.impl(name, real, "CPU")
    torch.library.register_fake(f"wick_quantized::{name}", fake, lib=library)


_declare(
    "weight_v1",
    "Tensor codes, Tensor scales, int[] shape",
    _weight,
    lambda codes, _, shape: codes.new_empty(shape, dtype=torch.float32),
)
_declare(
    "embedding_v1",
    "Tensor codes, Tensor scales, int[] shape, Tensor indices",
    lambda codes, scales, shape, indices: F.embedding(indices, _weight(codes, scales, shape)),
    lambda codes, _, shape, indices: codes.new_empty(*indices.shape, shape[1], dtype=torch.float32),
)
_declare("round_spans_v1", "Tensor input, int dims", round_spans, lambda x, _: x.new_empty(x.shape))
_declare("round_blocks_v1", "Tensor input", round_blocks, lambda x: x.new_empty(x.shape))

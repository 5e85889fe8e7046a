#!/usr/bin/env python3
"""Mixed-dtype cases: int32 with int64, integer parameters, index dtypes and PyTorch's promotion rules.

A case is written only if the exported graph agrees with eager PyTorch. Integer and bool results must match exactly.
Another --seed draws other weights and random inputs; the hand-picked edge values stay.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from make_audio import Case, Net, Registry, main
from torch import Tensor, nn
from torch.export import Dim

case = Registry()

INT32_MAX, INT64_MAX = 2**31 - 1, 2**63 - 1


def i32(values: Any) -> Tensor:
    return torch.tensor(values, dtype=torch.int32)


def i64(values: Any) -> Tensor:
    return torch.tensor(values, dtype=torch.int64)


def once(function: Callable[..., Any], *inputs: Tensor, **parts: nn.Module | Tensor) -> Case:
    return Case(Net(function, **parts), [inputs])


# Lengths in int32, divisors in int64.


def divide(mode: str) -> Case:
    lengths = i32([72, 73, 0, -1, -7, 2**24 + 1, INT32_MAX, -INT32_MAX])
    net = Net(lambda a, b: torch.div(a, b, rounding_mode=mode))
    return Case(net, [(lengths, i64(divisor)) for divisor in (4, -3, 1)])


@case
def div_floor_int32_by_0d_int64() -> Case:
    """Floor division of int32 by a 0-d int64 input gives int32, exactly, for every sign."""
    return divide("floor")


@case
def div_trunc_int32_by_0d_int64() -> Case:
    """Truncating division of int32 by a 0-d int64 input gives int32, exactly, for every sign."""
    return divide("trunc")


@case
def div_int32_by_int64_vector() -> Case:
    """With a dimensioned int64 divisor the result is int64; true division gives float32."""

    def forward(a: Tensor, b: Tensor) -> tuple[Tensor, ...]:
        return a // b, torch.div(a, b, rounding_mode="trunc"), a % b, a.fmod(b), a / b

    return once(forward, i32([7, -7, 7, -7, INT32_MAX, -5]), i64([2, 2, -2, -2, 3, 2**40]))


@case
def subsampled_lengths() -> Case:
    """Output lengths of strided convolutions, by a 0-d int64 buffer, by Python ints and through float."""

    def forward(length: Tensor, stride: Tensor) -> tuple[Tensor, ...]:
        by_float = torch.floor((length.float() - 1) / 2 + 1).int()
        return torch.div(length - 1, stride, rounding_mode="floor") + 1, (length + 3) // 4, length % stride, by_float

    return once(forward, i32([0, 1, 72, 511, 1024]), stride=i64(2))


class StreamingEncoder(nn.Module):
    """One cache-aware conformer layer after subsampling by four."""

    def __init__(self) -> None:
        super().__init__()
        self.subsample = nn.Sequential(nn.Conv1d(8, 16, 3, 2, 1), nn.ReLU(), nn.Conv1d(16, 16, 3, 2, 1))
        self.norm, self.query, self.key_value = nn.LayerNorm(16), nn.Linear(16, 16), nn.Linear(16, 32)
        self.gate, self.depthwise = nn.Conv1d(16, 32, 1), nn.Conv1d(16, 16, 4, groups=16)
        self.feed = nn.Sequential(nn.LayerNorm(16), nn.Linear(16, 32), nn.SiLU(), nn.Linear(32, 16))
        self.register_buffer("factor", i64(4))

    def forward(
        self, audio: Tensor, length: Tensor, channel: Tensor, time: Tensor, cached: Tensor
    ) -> tuple[Tensor, ...]:
        x = self.subsample(audio).transpose(1, 2)
        length = torch.div(length + 3, self.factor, rounding_mode="floor")
        past = channel.shape[2]
        context = torch.cat([channel[0], self.norm(x)], 1)
        places = torch.arange(context.shape[1])[None] - past
        visible = (places >= -cached[:, None]) & (places < length[:, None])
        key, value = self.key_value(context).chunk(2, -1)
        scores = (self.query(x) @ key.transpose(1, 2) / 4).masked_fill(~visible[:, None], -10000.0)
        x = x + scores.softmax(-1) @ value
        gated = F.glu(self.gate(x.transpose(1, 2)), 1) * visible[:, None, past:]
        history = torch.cat([time[0], gated], -1)
        x = x + F.silu(self.depthwise(history)).transpose(1, 2)
        caches = context[None, :, -past:], history[None, :, :, -3:], (cached + length).clamp(max=past)
        return (x + self.feed(x)).transpose(1, 2), length, *caches


@case.also_xnnpack
def streaming_conformer() -> Case:
    """A streaming encoder with int32 lengths, an int64 cache length, masks and caches that the caller passes back.
    Time is 4 * audio_time, with audio_time from 8 to 32; 132 frames are refused."""
    net = Net(lambda *inputs, encoder: encoder(*inputs), encoder=StreamingEncoder())
    caches = [torch.zeros(1, 1, 6, 16), torch.zeros(1, 1, 16, 3), i64([0])]
    calls = []
    # Exporting with 64 frames would make time equal the 16 channels, and lowering would then fix it at that size.
    for frames, length in [(80, 13), (128, 128), (32, 30), (132, 132), (64, 64)]:
        calls.append((torch.randn(1, 8, frames), i32([length]), *caches))
        caches = [cache.detach().contiguous().clone() for cache in net(*calls[-1])[2:]]
    return Case(net, calls, dynamic=({2: 4 * Dim("audio_time", min=8, max=32)}, None, None, None, None), refused=[3])


# Integer parameters and casts.


@case
def int64_parameter() -> Case:
    """x.long() + an int64 parameter, with an int32 input; the sums do not fit in int32."""
    weights = nn.Parameter(torch.randint(-(2**40), 2**40, (10, 10)), requires_grad=False)
    x = torch.randint(-INT32_MAX, INT32_MAX, (10, 10), dtype=torch.int32)
    return once(lambda x, param: x.long() + param, x, param=weights)


@case
def int64_parameter_without_cast() -> Case:
    """An int32 input promoted by an int64 parameter in add, mul, maximum, comparison and cat."""

    def forward(x: Tensor, param: Tensor) -> tuple[Tensor, ...]:
        return x + param, x * param, torch.maximum(x, param), x == param, torch.cat([x, param])

    weights = nn.Parameter(i64([1, 2**32 + 5, -3, -(2**31)]), requires_grad=False)
    return once(forward, i32([INT32_MAX, 5, -3, INT32_MAX]), param=weights)


@case
def int64_to_float_column() -> Case:
    """(x - 1).long(), cast to float32, first column; the second call's values round in the cast."""
    net = Net(lambda x: (x - 1).long().to(torch.float32)[:, 0])
    return Case(net, [(torch.randint(10, (4, 5)),), (torch.randint(-(2**50), 2**50, (4, 5)),)])


@case
def wrong_input_dtype_refused() -> Case:
    """A program for int64 refuses int32 and float64 inputs instead of reinterpreting their bytes."""
    x = torch.randint(10, (4, 5))
    return Case(Net(lambda x: x - 1), [(x,), (x.int(),), (x.double(),), (x + 1,)], refused=[1, 2])


@case
def casts() -> Case:
    """Floats truncate toward zero, narrowing keeps the low bits, and anything but zero is true."""

    def forward(x: Tensor, n: Tensor) -> tuple[Tensor, ...]:
        return (
            x.int(),
            x.long(),
            x.bool(),
            n.int(),
            n.short(),
            n.to(torch.int8),
            n.to(torch.uint8),
            n.bool(),
            n.double(),
        )

    return once(forward, torch.tensor([-2.9, -0.5, -0.0, 0.5, 2.9, 1e9]), i64([2**32, 2**31, -129, 256, 2**53 + 1, -1]))


# Index graphs in int64, and the same with int32 inside and casts at the boundary.


def greedy_decode(inner: torch.dtype) -> Case:
    def forward(logits: Tensor, length: Tensor) -> tuple[Tensor, ...]:
        best, worst = logits.argmax(-1).to(inner), logits.argmin(-1).to(inner)
        previous = torch.cat([torch.full((2, 1), -1, dtype=inner), best[:, :-1]], 1)
        keep = (best != previous) & (best != 0) & (torch.arange(9, dtype=inner) < length.to(inner)[:, None])
        tokens = torch.where(keep, best, torch.scalar_tensor(-1, dtype=inner))
        return tokens.long(), keep.cumsum(1, dtype=inner).long(), worst.long()

    return once(forward, torch.randint(4, (2, 9, 5)).float(), i64([9, 6]))


def beam_step(inner: torch.dtype) -> Case:
    def forward(scores: Tensor, history: Tensor) -> tuple[Tensor, ...]:
        best, flat = scores.flatten().topk(3)
        beam, token = flat.to(inner) // 7, flat.to(inner) % 7
        chosen = history.to(inner).gather(0, beam[:, None].expand(3, 4).long())
        return best, chosen.scatter(1, torch.full((3, 1), 3, dtype=inner).long(), token[:, None]).long()

    return once(forward, torch.randn(3, 7), torch.randint(7, (3, 4)))


def embed_positions(inner: torch.dtype) -> Case:
    def forward(ids: Tensor, words: nn.Module, places: nn.Module) -> tuple[Tensor, Tensor]:
        real = (ids.to(inner) != 0).to(inner)
        positions = real.cumsum(1, dtype=inner) * real
        return words(ids.to(inner)) + places(positions), positions.long()

    return once(forward, i64([[5, 19, 1, 0, 0], [0, 0, 7, 7, 2]]), words=nn.Embedding(20, 4), places=nn.Embedding(6, 4))


@case
def greedy_decode_int64() -> Case:
    """CTC decoding with tied scores: argmax, argmin, full, arange, scalar_tensor and cumsum in int64."""
    return greedy_decode(torch.int64)


@case
def greedy_decode_int32_inside() -> Case:
    """CTC decoding with tied scores, in int32 between int64 inputs and outputs."""
    return greedy_decode(torch.int32)


@case
def beam_step_int64() -> Case:
    """One step of beam search: topk, gather and scatter in int64."""
    return beam_step(torch.int64)


@case
def beam_step_int32_inside() -> Case:
    """One step of beam search on int32 data, with indices cast back to int64 for gather and scatter."""
    return beam_step(torch.int32)


@case
def embedding_int64() -> Case:
    """Word and position embeddings with int64 indices."""
    return embed_positions(torch.int64)


@case
def embedding_int32_inside() -> Case:
    """Word and position embeddings with int32 indices."""
    return embed_positions(torch.int32)


@case
def int32_indices() -> Case:
    """int32 indices given directly to index, index_select, index_put, gather and scatter."""

    def forward(x: Tensor, rows: Tensor, columns: Tensor) -> tuple[Tensor, ...]:
        put = x.index_put((rows, columns), x[0, :3], accumulate=True)
        unique = rows.new_tensor([[2, 0, 1]])
        return x[rows - 4, columns], x.index_select(0, rows), put, x.gather(0, rows[None]), x.scatter(1, unique, -x)

    return once(forward, torch.randn(4, 5), i32([3, 0, 3]), i64([1, 4, 1]))


@case
def integer_reductions_widen() -> Case:
    """sum, cumsum and prod of int32, uint8 and bool accumulate in int64; amax keeps the dtype."""

    def forward(a: Tensor, small: Tensor) -> tuple[Tensor, ...]:
        return a.sum(), a.cumsum(0), a[:2].prod(), a.amax(), small.sum(), small.cumsum(0), (small > 100).sum()

    return once(forward, i32([INT32_MAX, INT32_MAX, 5]), torch.tensor([255, 200, 3], dtype=torch.uint8))


# Promotion rules.


@case
def zero_dim_versus_dimensioned() -> Case:
    """A 0-d tensor decides the result's dtype only if it is of a higher kind."""

    def forward(n: Tensor, x: Tensor, wide: Tensor, double: Tensor) -> tuple[Tensor, ...]:
        integers = n + wide, n + wide[None], n[0] + wide
        return *integers, x * double, x * double[None], n * double, wide + double, x.half() + double

    return once(forward, i32([1, -2, 3]), torch.randn(3), i64(7), torch.tensor(0.1, dtype=torch.float64))


@case
def int_with_float_scalar() -> Case:
    """A Python float, true division or a float function turns integers into float32."""

    def forward(n: Tensor) -> tuple[Tensor, ...]:
        return n * 0.5, n + 1.5, 2.5 - n, n / 2, n // 2.0, n**2.0, n > 2.5, n == 2.5, n.clamp(min=0.5), n.abs().sqrt()

    return once(forward, i32([-3, 0, 2, 3, 1001]))


@case
def add_with_alpha() -> Case:
    """add and sub with alpha, across int32, int64 and float32."""

    def forward(a: Tensor, b: Tensor, x: Tensor) -> tuple[Tensor, ...]:
        return torch.add(a, b, alpha=3), torch.sub(b, a, alpha=-2), torch.add(a[:2], x, alpha=0.5)

    return once(forward, i32([1, -2, INT32_MAX]), i64([2**55 + 1, 5, -7]), torch.randn(2))


@case
def bool_arithmetic() -> Case:
    """bool + bool is or, bool * bool is and; with a number, bool takes the number's kind."""

    def forward(p: Tensor, q: Tensor, n: Tensor) -> tuple[Tensor, ...]:
        return p + q, p * q, p ^ q, ~p, p + 1, p * 2.5, p * n, p & n, torch.maximum(p, q), p.cumsum(0)

    return once(forward, i32([1, 1, 0, 0]).bool(), i32([1, 0, 1, 0]).bool(), i32([3, -4, 5, 6]))


@case
def uint8_with_int8() -> Case:
    """uint8 with int8 is int16, in arithmetic, comparisons and where."""

    def forward(u: Tensor, s: Tensor) -> tuple[Tensor, ...]:
        return u + s, u - s, u * s, u // s, u > s, u == s, torch.minimum(u, s), torch.where(s < 0, u, s), u | s

    return once(forward, i32([255, 128, 0, 200]).to(torch.uint8), i32([-1, -128, 127, 7]).to(torch.int8))


@case
def half_with_bfloat16() -> Case:
    """float16 with bfloat16 is float32, so neither range nor precision is lost; with int64 each keeps its dtype."""

    def forward(h: Tensor, b: Tensor, n: Tensor) -> tuple[Tensor, ...]:
        return h + b, h * b, h / b, h < b, torch.cat([h, b]), h + n, b * n

    half = torch.tensor([1.001, 60000, -6e-5, 0.333], dtype=torch.float16)
    return once(forward, half, torch.tensor([1, 1e20, 3, -0.333], dtype=torch.bfloat16), i64([1, 2, -3, 100]))


@case
def real_with_complex() -> Case:
    """float32, int32, bool and Python numbers with complex64 give complex64."""

    def forward(z: Tensor, x: Tensor, n: Tensor) -> tuple[Tensor, ...]:
        return z + x, x - z, z * n, x / z, z * (n > 0), z * 2.5, z + 1, torch.where(n > 0, z, x), torch.cat([z, x])

    return once(forward, torch.randn(4, dtype=torch.complex64), torch.randn(4), i32([2, -3, 0, 5]))


@case
def float64_with_complex64() -> Case:
    """Dimensioned float64 with complex64 is complex128; a 0-d float64 or complex128 does not widen."""

    def forward(z: Tensor, x: Tensor, unit: Tensor) -> tuple[Tensor, ...]:
        return z * x, z * x[0], z * unit, x.float() * unit, z.to(torch.complex128)

    unit = torch.tensor(0.6 + 0.8j, dtype=torch.complex128)
    return once(forward, torch.randn(4, dtype=torch.complex64), torch.randn(4, dtype=torch.float64), unit=unit)


# Values that a detour through floating point, or a narrower type, would change.

LARGE = [2**53 + 1, -(2**53) - 1, 2**62 + 3, INT64_MAX - 1, 2**53]


@case
def int64_above_2_53_arithmetic() -> Case:
    """add, sub, mul, comparisons, clamp and reductions are exact above 2**53, with tensors and with Python ints."""

    def forward(a: Tensor, b: Tensor) -> tuple[Tensor, ...]:
        scalars = a == 2**53 + 1, a - (2**53 + 1), a.clamp(max=2**53 + 1), torch.full_like(a, 2**53 + 1)
        return a + b, a - b, a[:2] * 3, a > a - 1, a.abs(), a.amax(), a[:3].sum(), a[:3].cumsum(0), *scalars

    return once(forward, i64(LARGE), i64([1, -1, 1, 1, 1]))


@case
def int64_above_2_53_division() -> Case:
    """Floor and truncating division, remainder and fmod are exact above 2**53."""

    def forward(a: Tensor, b: Tensor) -> tuple[Tensor, ...]:
        return a // b, torch.div(a, b, rounding_mode="trunc"), a % b, a.fmod(b), a % 10, a.fmod(10)

    return once(forward, i64(LARGE), i64([1, 2, -3, 7, 2**53 + 1]))


@case
def int64_above_2_53_ordering() -> Case:
    """argmax, argmin, topk, maximum and arange tell apart neighbours that are one float64."""

    def forward(a: Tensor) -> tuple[Tensor, ...]:
        return a.argmax(), a.argmin(), *a.topk(2), torch.maximum(a, a.flip(0)), a - torch.arange(2**60 + 1, 2**60 + 5)

    return once(forward, 2**60 + i64([1, 3, 0, 2]))


@case
def wraparound() -> Case:
    """add, mul, neg and abs wrap in two's complement at each width."""

    def forward(*tensors: Tensor) -> list[Tensor]:
        return [result for n in tensors for result in (n + 1, n - 1, n * n, -n, n.abs())]

    dtypes = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
    return once(forward, *(torch.tensor([torch.iinfo(d).min, torch.iinfo(d).max, 100], dtype=d) for d in dtypes))


@case
def integer_hash() -> Case:
    """A multiply-and-shift hash in int64, which wraps on purpose and then picks a bucket."""

    def forward(ids: Tensor) -> tuple[Tensor, Tensor]:
        mixed = ids.long() * 6364136223846793005 + 1442695040888963407
        mixed = (mixed ^ (mixed >> 29)) << 3
        return mixed, (mixed % 1009).int()

    return once(forward, torch.randint(50000, (8,), dtype=torch.int32))


if __name__ == "__main__":
    sys.exit(main(case, __doc__))

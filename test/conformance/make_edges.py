#!/usr/bin/env python3
"""Writes hand-picked cases for the places where runtimes go wrong: layouts, special values, odd shapes, bad calls.

Each function in GROUPS is one table of cases, and its docstring is their `about`. A case is written only if the
exported graph agrees with eager PyTorch on every valid call and objects to every refused one.
"""

from __future__ import annotations

import argparse
import copy
import math
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from case_writer import TOLERANCES, Call, export_quietly_and_quickly, lower, write_case
from executorch.exir import ExecutorchBackendConfig
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from torch import Tensor, bfloat16, float16, float64, int32, int64, nn, tensor
from torch.export import Dim
from torch.utils._pytree import tree_leaves

NAN, INF = math.nan, math.inf
DENORMAL = 2.0**-140


@dataclass(frozen=True)
class Step:
    """One call on the loaded program."""

    inputs: tuple[Tensor, ...]
    refused: bool = False
    method: str = "forward"


@dataclass(frozen=True)
class Edge:
    """A model and its calls. Each method is exported with the inputs of its first valid call."""

    model: Callable[..., Any]
    steps: Sequence[Step]
    dynamic: tuple[dict[int, Any] | None, ...] | None = None
    xnnpack: bool = False
    config: ExecutorchBackendConfig | None = None
    atol: float | None = None


Table = dict[str, Edge]


def ok(*inputs: Tensor, method: str = "forward") -> Step:
    return Step(inputs, method=method)


def bad(*inputs: Tensor) -> Step:
    return Step(inputs, refused=True)


def once(model: Callable[..., Any], *inputs: Tensor, **options: Any) -> Edge:
    return Edge(model, [ok(*inputs)], **options)


def last_input(model: Callable[..., Any], *fixed: Tensor, valid: Tensor, invalid: Sequence[Tensor]) -> Edge:
    """Each invalid value of the last input is refused, and a valid call follows it."""
    return Edge(model, [step for value in invalid for step in (bad(*fixed, value), ok(*fixed, valid))])


def rand(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    return torch.randn(shape, dtype=dtype)


def ints(low: int, high: int, *shape: int, dtype: torch.dtype = int64) -> Tensor:
    return torch.randint(low, high, shape, dtype=dtype)


def distinct(*shape: int) -> Tensor:
    """Shuffled values in [-2, 2) with no ties, so that indices are well defined."""
    count = math.prod(shape)
    return (torch.randperm(count) * 4 / count - 2).reshape(shape)


def channels_last(x: Tensor) -> Tensor:
    return x.to(memory_format=torch.channels_last if x.dim() == 4 else torch.channels_last_3d)


def initialised(*buffers: str) -> ExecutorchBackendConfig:
    """Stores the first values of mutable buffers in the program, which the exporter does not do by default."""
    return ExecutorchBackendConfig(passes=[InitializedMutableBufferPass(list(buffers))])


def planned(**options: bool) -> ExecutorchBackendConfig:
    return ExecutorchBackendConfig(memory_planning_pass=MemoryPlanningPass(**options))


def views_copied() -> ExecutorchBackendConfig:
    """Keeps views as instructions. By default the exporter aliases them, wrongly so for a channels-last tensor."""
    return ExecutorchBackendConfig(remove_view_copy=False)


class Then(nn.Module):
    """A layer followed by a function."""

    def __init__(self, layer: nn.Module, function: Callable[[Tensor], Any]) -> None:
        super().__init__()
        self.layer, self.function = layer, function

    def forward(self, x: Tensor) -> Any:
        return self.function(self.layer(x))


class Cache(nn.Module):
    def __init__(self, start: Tensor, dim: int) -> None:
        super().__init__()
        self.dim = dim
        self.register_buffer("cache", start)

    def forward(self, position: Tensor, value: Tensor) -> Tensor:
        self.cache[(slice(None),) * self.dim + (position,)] = value
        return self.cache.clone()


class Accumulator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("total", torch.zeros(2, 2))

    def forward(self, x: Tensor) -> Tensor:
        return self.total.add_(x).clone()

    def overwrite(self, x: Tensor) -> Tensor:
        return self.total.copy_(x).clone()


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, 2, 1), nn.ReLU(), nn.Conv2d(8, 16, 3, 2, 1), nn.Flatten(2))
        self.attention = nn.MultiheadAttention(16, 2, batch_first=True)
        self.head = nn.Linear(16, 10)

    def forward(self, image: Tensor) -> Tensor:
        tokens = self.stem(image).transpose(1, 2)
        return self.head(self.attention(tokens, tokens, tokens, need_weights=False)[0].mean(1))


def fft() -> Table:
    """Audio front ends and back ends run, at any transform length."""

    def stft(x: Tensor, size: int, hop: int) -> Tensor:
        return torch.stft(x, size, hop, window=torch.hann_window(size), return_complex=True)

    def round_trip(x: Tensor) -> Tensor:
        return torch.istft(stft(x, 512, 128), 512, 128, window=torch.hann_window(512), length=4096)

    def edit(x: Tensor) -> Tensor:
        spectrum = torch.fft.rfft2(x)
        return torch.fft.irfft2(torch.complex(spectrum.real * 0.5, spectrum.imag * 2))

    return {
        "power-spectrum": once(lambda x: torch.fft.rfft(x).abs().square(), rand(8, 512), atol=1e-3),
        "stft-512": once(lambda x: stft(x, 512, 128), rand(1, 4096), atol=1e-4),
        "stft-128": once(lambda x: stft(x, 128, 8), rand(1024), atol=1e-4),
        "stft-100": once(lambda x: stft(x, 100, 10), rand(1000), atol=1e-4),
        "stft-round-trip": once(round_trip, rand(1, 4096)),
        "edit-2d-spectrum": once(edit, rand(1, 2, 8, 8)),
        "inverse-real": once(torch.fft.irfft, torch.fft.rfft(rand(1, 8, 1024))),
    }


def dtypes() -> Table:
    """Operators accept the dtypes that PyTorch accepts."""

    def assorted(a: Tensor, b: Tensor, index: Tensor) -> Any:
        extremes = a.max(2), a.min(1)
        return a @ b, a / (a.abs() + 1), a / 3, a <= 0.5, extremes, a.scatter_add(2, index, a), F.group_norm(a, 3)

    def operands(dtype: torch.dtype) -> tuple[Tensor, ...]:
        return distinct(2, 3, 4).to(dtype), rand(2, 4, 5, dtype=dtype), ints(0, 4, 2, 3, 4)

    return {
        "assorted-float16": once(assorted, *operands(float16)),
        "assorted-bfloat16": once(assorted, *operands(bfloat16)),
        "layer-norm-float16": once(nn.LayerNorm(8).half(), rand(2, 8, dtype=float16)),
        "index-bfloat16": once(lambda x, rows: x[rows], rand(6, 4, dtype=bfloat16), tensor([5, 0, 3])),
        "unbind-bool": once(lambda x: x.unbind(2), rand(1, 7, 4) > 0),
        "sigmoid-bool": once(torch.sigmoid, rand(4, 7, 1, 1, 7, 2) > 0),
        "log-softmax-float64": once(lambda x: x.log_softmax(2), rand(8, 5, 7, dtype=float64)),
    }


def accumulate() -> Table:
    """Long 16-bit reductions accumulate in a wider type. Small results are scaled to be well above the tolerance."""

    def ones(*shape: int, dtype: torch.dtype = bfloat16) -> Tensor:
        return torch.ones(shape, dtype=dtype)

    return {
        "softmax-bfloat16": once(lambda x: x.softmax(1) * 512, ones(1, 512)),
        "log-softmax-bfloat16": once(lambda x: x.log_softmax(1), ones(1, 2048)),
        "sum-bfloat16": once(lambda x: (x.sum(), x.sum(1)), ones(2, 512)),
        "sum-outer-axis-float16": once(lambda x: x.sum(0), ones(5000, 2, dtype=float16)),
        "mean-total-overflows-float16": once(lambda x: x.mean(1), ones(2, 1000, dtype=float16) * 100),
        "variance-bfloat16": once(lambda x: x.var(1), rand(2, 4096, dtype=bfloat16) + 2),
        "cumsum-bfloat16": once(lambda x: x.cumsum(0), ones(1024)),
        "matmul-bfloat16": once(torch.mm, ones(2, 1024), ones(1024, 3)),
        "avg-pool-bfloat16": once(lambda x: F.avg_pool2d(x, 32), ones(1, 2, 32, 32)),
        "conv-bfloat16": once(F.conv2d, ones(1, 128, 3, 3), ones(2, 128, 3, 3)),
    }


def operators() -> Table:
    """Less common operators and arguments that export, and so must run."""
    index = torch.stack([torch.randperm(5)[:3] for _ in range(3)])

    def shrink(x: Tensor) -> Tensor:
        return torch.ops.aten._upsample_bilinear2d_aa(x, [7, 2], False, 0.01, 10.0)

    return {
        "bucketize": once(torch.bucketize, rand(2, 2, 2), rand(5).sort().values),
        "grid-sample": once(
            lambda x, grid: F.grid_sample(x, grid, align_corners=True),
            rand(1, 3, 64, 64),
            torch.rand(1, 32, 32, 2) * 2 - 1,
            atol=1e-4,
        ),
        "adaptive-avg-pool-uneven": once(nn.AdaptiveAvgPool2d(3), rand(1, 2, 7, 7)),
        "embedding-bag": once(nn.EmbeddingBag(10, 4), ints(0, 10, 2, 3)),
        "median": once(lambda x: (x.median(), x.median(1)), distinct(3, 5)),
        "round-decimals": once(lambda x: x.round(decimals=2), rand(3, 5)),
        "scatter-tensor": once(lambda x, i, source: x.scatter(1, i, source), rand(3, 5), index, rand(3, 3)),
        "scatter-reduce": once(lambda x, i, s: x.scatter_reduce(1, i, s, "amax"), rand(3, 5), index // 2, rand(3, 3)),
        "conv3d": once(nn.Conv3d(5, 5, 3), rand(1, 5, 6, 6, 6)),
        "conv3d-circular": once(nn.Conv3d(5, 5, 3, padding=1, padding_mode="circular"), rand(1, 5, 6, 6, 6)),
        "conv2d-64-channels": once(nn.Conv2d(64, 64, 3, padding=1), rand(1, 64, 7, 7)),
        "instance-norm": once(nn.InstanceNorm2d(3), rand(1, 3, 3, 3)),
        "batch-norm-untracked": once(nn.BatchNorm2d(3, track_running_stats=False), rand(2, 3, 3, 3)),
        "any-over-no-dims": once(lambda x: torch.ops.aten.any.dims(x, []), ints(0, 2, 2, 6, dtype=int32)),
        "antialias-extreme-scales": once(shrink, rand(8, 2, 7, 1)),
        "conv-and-attention": once(Classifier(), rand(1, 3, 32, 32)),
    }


def broadcast() -> Table:
    """Operands broadcast in either order."""
    return {
        "compare-with-one-by-one": once(torch.le, torch.arange(2048), tensor([[700]])),
        "vector-and-row": once(lambda a, b: (a + b, b + a), rand(8), rand(1, 8)),
        "over-channels": once(lambda a, b: (a + b, a - b, a / b, b - a), rand(2, 8, 12, 12), rand(2, 1, 12, 12).exp()),
    }


def layout() -> Table:
    """Values do not depend on the order in which a tensor lies in memory."""

    def image() -> Tensor:
        return channels_last(distinct(2, 3, 4, 4))

    def volume() -> Tensor:
        return channels_last(distinct(2, 3, 2, 4, 5))

    def gate() -> nn.Module:
        return Then(nn.Conv2d(5, 11, 3, padding=1), lambda x: x.sigmoid().mean((2, 3)))

    index = channels_last(rand(2, 3, 4, 4).argsort(1))
    unary: dict[str, Callable[[Tensor], Any]] = {
        "flip": lambda x: x.flip(1),
        "roll": lambda x: x.roll(1, 1),
        "permute": lambda x: x.permute(0, 3, 1, 2),
        "flatten": lambda x: x.flatten(1) * 2,
        "select": lambda x: x[:, 1],
        "slice": lambda x: x[:, 1:, ::2],
        "unsqueeze": lambda x: x.unsqueeze(2),
        "repeat": lambda x: x.repeat(1, 2, 1, 2),
        "stack": lambda x: torch.stack([x, -x], 1),
        "tril": torch.tril,
        "times-scalar": lambda x: x * 20,
        "to-float64": lambda x: x.double(),
        "to-contiguous": lambda x: x.contiguous() + 1,
        "sum": lambda x: x.sum(1),
        "amax": lambda x: x.amax(2, keepdim=True),
        "argmax": lambda x: x.argmax(1),
        "max-dim": lambda x: x.max(3),
        "variance": lambda x: x.var((2, 3)),
        "sort": lambda x: x.sort(1),
        "softmax": lambda x: x.softmax(1),
        "gelu": F.gelu,
        "layer-norm": nn.LayerNorm(4),
        "group-norm": nn.GroupNorm(3, 3),
        "batch-norm": lambda x: F.batch_norm(x, tensor([0.5, -1, 2]), tensor([1, 4, 0.25])),
        "max-pool": nn.MaxPool2d(2, return_indices=True),
        "avg-pool": nn.AvgPool2d(3, 1, 1),
        "upsample-bilinear": nn.Upsample(scale_factor=2, mode="bilinear"),
        "reflection-pad": nn.ReflectionPad2d((1, 2, 0, 1)),
    }
    others = {
        "gather": once(lambda x, i: x.gather(1, i), image(), index),
        "scatter": once(lambda x, i, source: x.scatter(1, i, source), image(), index, image()),
        "scatter-add": once(lambda x, i, source: x.scatter_add(1, i, source), image(), index, image()),
        "index-select": once(lambda x, i: x.index_select(1, i), image(), tensor([2, 0])),
        "index": once(lambda x, i: x[:, i], image(), tensor([2, 0])),
        "index-put": once(lambda x, i, row: x.index_put((i,), row), image(), tensor([1]), rand(3, 4, 4)),
        "add-mixed-with": once(torch.add, image(), rand(2, 3, 4, 4)),
        "where": once(torch.where, rand(2, 3, 4, 4) > 0, image(), rand(3, 1, 1)),
        "pixel-shuffle": once(nn.PixelShuffle(2), channels_last(distinct(2, 8, 2, 3)), config=views_copied()),
        "linear": once(nn.Linear(10, 10), channels_last(rand(1, 2, 3, 10))),
        "conv-then-mean": once(gate(), channels_last(rand(2, 5, 13, 7))),
        "conv-then-mean-xnnpack": once(gate(), channels_last(rand(2, 5, 13, 7)), xnnpack=True),
        "transposed-conv-to-one": once(
            nn.ConvTranspose2d(9, 1, 3, 2).to(memory_format=torch.channels_last), channels_last(rand(2, 9, 9, 13))
        ),
        "depthwise-conv": once(
            nn.Conv2d(8, 8, 3, groups=8).to(memory_format=torch.channels_last), channels_last(rand(1, 8, 5, 6))
        ),
        "add-5d": once(torch.add, volume(), volume()),
        "sum-5d": once(lambda x: x.sum(1), volume()),
        "flip-5d": once(lambda x: x.flip(1), volume()),
        "conv-5d": once(nn.Conv3d(3, 2, 2), volume()),
    }
    table = {name: once(model, image()) for name, model in unary.items()} | others
    return {f"{name}-channels-last": edge for name, edge in table.items()} | {
        "matmul-transposed-2d": once(torch.mm, rand(4, 3).t(), rand(4, 5)),
        "add-transposed-2d": once(torch.add, rand(4, 3).t(), rand(3, 4)),
        "softmax-permuted-3d": once(lambda x: x.softmax(1), rand(2, 3, 4).permute(2, 0, 1)),
    }


def special() -> Table:
    """NaN, infinities, signed zeros and denormals. A reciprocal shows the sign of a zero; scaling shows a denormal."""
    values = tensor([NAN, INF, -INF, 0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0])
    rows = tensor([[NAN, 1, 2, 3], [4, NAN, -INF, 5], [INF, 6, 7, NAN], [8, -INF, INF, 9]])
    left, right = values.repeat_interleave(len(values)), values.repeat(len(values))
    logits = tensor([[-INF, 0, 1], [-INF, -INF, -INF], [INF, 0, 1], [NAN, 0, 1], [1e4, -1e4, 9999]])
    tiny = tensor([3.0, -1.0, 7.0, 2.0]) * DENORMAL

    def zeros(x: Tensor) -> list[Tensor]:
        return [y.reciprocal() for y in (-x, x.abs(), x.ceil(), x.round(), x.trunc(), x * 0, x.sqrt())]

    def denormals(x: Tensor) -> list[Tensor]:
        return [y * 2.0**70 * 2.0**70 for y in (x.relu(), x.amax(), x.clamp(max=0), x + x, x.topk(2).values)]

    return {
        "max-after-three-nans": once(lambda x: (x.max(), x.min()), tensor([NAN, NAN, NAN, 42])),
        "minimum-with-one-element": once(torch.minimum, tensor([[1], [NAN], [20]]), tensor([10.0])),
        "maximum-all-pairs": once(torch.maximum, left, right),
        "extremes-along-rows": once(
            lambda x: (x.amax(1), x.amin(1), x.max(1), x.min(1), x.argmax(1), x.argmin(1)), rows
        ),
        "clamp": once(lambda x, y: (x.clamp(-1, 2), x.clamp(min=y), x.clamp(max=y), F.hardtanh(x)), left, right),
        "sort": once(lambda x: (x.sort(1), x.sort(1, descending=True)), rows),
        "topk": once(lambda x: (x.topk(2), x.topk(2, largest=False)), rows),
        "softmax": once(lambda x: x.softmax(1), logits),
        "log-softmax": once(lambda x: x.log_softmax(1), logits),
        "max-pool": once(nn.MaxPool2d((1, 2), return_indices=True), rows[None, None]),
        "avg-pool": once(nn.AvgPool2d((1, 2)), rows[None, None]),
        "activations": once(lambda x: (x.relu(), F.leaky_relu(x), F.elu(x), x.sigmoid(), x.tanh()), values),
        "pow-all-pairs": once(torch.pow, left, right),
        "remainder-all-pairs": once(lambda a, b: (a.remainder(b), a.fmod(b)), left, right),
        "remainder-float64": once(torch.remainder, *tensor([[1e9 + 0.1, -1e-60], [1e10, 3e-60]], dtype=float64)),
        "floor-divide-all-pairs": once(lambda a, b: a.div(b, rounding_mode="floor"), left, right),
        "signed-zero": once(zeros, tensor([0.0, -0.0, -0.25, 0.25])),
        "denormals": once(denormals, tiny),
        "sin-cos-far-out": once(lambda x: (x.sin(), x.cos()), torch.linspace(1e6, 1.001e6, 33) * tensor([[1], [-1]])),
        "exp-overflow": once(
            lambda x: (x.exp(), x.expm1(), x.sigmoid(), F.softplus(x), F.silu(x)),
            tensor([88.0, 88.7, 89, 1e4, -88, -104, -1e4]).repeat(5),
        ),
    }


def integers() -> Table:
    """Integer division rounds, and takes its sign, as in PyTorch."""
    signs = tensor([8, -8, 7, -7, 7, -7, 6, 0]), tensor([-3, 3, -2, 2, 2, -2, -3, -5])
    large = tensor([2**62 + 1, 2**60 + 3]), tensor([3, 7])

    def lowest(dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        return tensor([torch.iinfo(dtype).min, 7], dtype=dtype), tensor([-1, -1], dtype=dtype)

    return {
        "divide-signs": once(lambda a, b: (a // b, a.div(b, rounding_mode="trunc"), a / b), *signs),
        "remainder-signs": once(lambda a, b: (a % b, a.fmod(b), a % -3, a % 3), *signs),
        "divide-beyond-53-bits": once(lambda a, b: (a // b, a % b), *large),
        "fmod-beyond-53-bits": once(torch.fmod, *large),
        "lowest-floor-divided-by-minus-one-int32": once(lambda a, b: a // b, *lowest(int32)),
        "lowest-truncated-by-minus-one-int16": once(lambda a, b: a.div(b, rounding_mode="trunc"), *lowest(torch.int16)),
        "lowest-remainder-by-minus-one-int64": once(torch.remainder, *lowest(int64)),
    }


def shapes() -> Table:
    """Tensors with no elements, with no dimensions, and with seven or eight dimensions."""
    deep = (2, 1, 3, 2, 1, 2, 3, 2)

    def join(a: Tensor, b: Tensor) -> Tensor:
        return torch.cat([a, b])

    return {
        "empty-cat": once(join, rand(0, 4), rand(2, 4)),
        "empty-cat-unplanned-inputs": once(join, rand(0, 4), rand(2, 4), config=planned(alloc_graph_input=False)),
        "empty-narrow-negative-dim": once(lambda x: x.narrow_copy(-1, -1, 0), tensor([True])),
        "empty-sum-prod-mean": once(lambda x: (x.sum(1), x.prod(1), x.mean(1)), rand(3, 0)),
        "empty-any": once(lambda x: (x.any(1), x.any()), rand(3, 0) > 0),
        "empty-amax-over-other-axis": once(lambda x: x.amax(0), rand(3, 0)),
        "empty-inner-matmul": once(lambda a, b, c: (a @ b, torch.addmm(c, a, b)), rand(2, 0), rand(0, 3), rand(3)),
        "empty-batch-conv": once(Then(nn.Conv2d(2, 3, 3), lambda x: x.softmax(1)), rand(0, 2, 5, 5)),
        "empty-index": once(lambda x, i: (x[i], x.index_select(1, i)), rand(3, 4), ints(0, 1, 0)),
        "rank0-add-int64": once(lambda x: x + 1, tensor(41)),
        "rank0-sum-amax-cumsum": once(lambda x: (x.sum(0), x.amax(-1), x.cumsum(0)), tensor(2.5)),
        "rank0-argmax": once(lambda x: (x.argmax(), x.argmax(0)), tensor(2.5)),
        "rank0-softmax": once(lambda x: x.softmax(0), tensor(2.5)),
        "rank0-does-not-promote": once(torch.mul, rand(3, dtype=float16), tensor(1.5, dtype=float64)),
        "rank7-broadcast": once(torch.mul, rand(2, 1, 3, 1, 2, 1, 2), rand(1, 2, 1, 2, 1, 3, 2)),
        "rank8-permute": once(lambda x: x.permute(7, 2, 0, 5, 3, 1, 6, 4).flip(1), rand(*deep)),
        "rank8-reductions": once(lambda x: (x.sum((0, 3, 7)), x.argmax(2), x.softmax(6)), distinct(*deep)),
        "rank8-index": once(lambda x, i: (x[:, :, i], x.index_select(6, i)), rand(*deep), tensor([2, 0])),
    }


def delegated() -> Table:
    """Programs lowered for XNNPACK keep every argument of every operator."""
    return {
        "add-alpha": once(lambda a, b: a.add(b, alpha=10), rand(10), rand(10), xnnpack=True),
        "gelu-tanh": once(nn.GELU("tanh"), tensor([-2.7, -0.5, 0.0, 2.7]), xnnpack=True),
        "max-pool-ceil": once(nn.MaxPool2d(2, 2, ceil_mode=True), rand(1, 32, 23, 23), xnnpack=True),
        "one-channel-conv-channels-last": once(nn.Conv2d(1, 5, 1), channels_last(rand(1, 1, 7, 5)), xnnpack=True),
        "conv-and-attention": once(Classifier(), rand(1, 3, 32, 32), xnnpack=True),
    }


def state() -> Table:
    """Several calls on one loaded program: buffers and changing sizes."""
    return {
        "buffer-starts-initialised": Edge(
            Cache(torch.ones(1, 8, 2, 4), 1),
            [ok(tensor([i]), rand(1, 1, 2, 4)) for i in (3, 0)],
            config=initialised("cache"),
        ),
        "cache-keeps-earlier-writes": Edge(
            Cache(torch.zeros(1, 2, 16, 4), 2),
            [ok(tensor([i]), rand(1, 2, 1, 4)) for i in (0, 1, 15, 1)],
            config=initialised("cache"),
        ),
        "buffer-shared-between-methods": Edge(
            Accumulator(),
            [ok(rand(2, 2), method=m) for m in ("overwrite", "forward", "forward", "overwrite", "forward")],
            config=planned(share_mutable_buffers=True),
        ),
        "rows-below-the-bound": Edge(
            nn.Linear(4, 2), [ok(rand(n, 4)) for n in (3, 16, 1)], dynamic=({0: Dim("n", max=16)},)
        ),
    }


def refuse() -> Table:
    """A bad call is refused with a message, and the same loaded program then answers a valid one."""
    x, rows, columns = rand(4, 3), tensor([3, 0]), tensor([[2], [0], [1], [1]])
    wrong_rows = [tensor([1, 4]), tensor([-5, 0]), tensor([2**32 + 1, 0])]
    wrong_columns = [columns + 1, columns - 1, columns + 2**32]
    negative = tensor([-1, 0])
    n, m = Dim("n", max=8), Dim("m", max=8)

    def by_zero(model: Callable[[Tensor, Tensor], Tensor]) -> Edge:
        return last_input(model, tensor([8, 7]), valid=tensor([3, 2]), invalid=[tensor([2, 0])])

    def doubled(*invalid: Tensor) -> Edge:
        return last_input(lambda a: a * 2, valid=x, invalid=invalid)

    def resized(model: Callable[..., Any], *sizes: tuple[int, ...], wrong: tuple[int, ...], **options: Any) -> Edge:
        valid = [ok(rand(*size)) for size in sizes]
        return Edge(model, [*valid, bad(rand(*wrong)), valid[0]], **options)

    def mismatched(model: Callable[[Tensor, Tensor], Tensor], *specs: dict[int, Any]) -> Edge:
        return Edge(model, [bad(rand(5, 5), rand(3, 3)), ok(rand(4, 4), rand(4, 4))], dynamic=specs)

    return {
        "index-out-of-range": last_input(lambda a, i: a[i], x, valid=rows, invalid=wrong_rows),
        "index-put-out-of-range": last_input(lambda a, i: a.index_put((i,), a[0]), x, valid=rows, invalid=wrong_rows),
        "index-select-out-of-range": last_input(
            lambda a, i: a.index_select(0, i), x, valid=rows, invalid=[*wrong_rows, negative]
        ),
        "embedding-out-of-range": last_input(nn.Embedding(4, 3), valid=rows, invalid=[*wrong_rows, negative]),
        "gather-out-of-range": last_input(lambda a, i: a.gather(1, i), x, valid=columns, invalid=wrong_columns),
        "scatter-out-of-range": last_input(lambda a, i: a.scatter(1, i, 9.0), x, valid=columns, invalid=wrong_columns),
        "cache-position-past-the-end": Edge(
            Cache(torch.zeros(4, 3), 0),
            [ok(tensor([1]), rand(1, 3)), bad(tensor([4]), rand(1, 3)), ok(tensor([2]), rand(1, 3))],
            config=initialised("cache"),
        ),
        "floor-divide-by-zero": by_zero(lambda a, b: a // b),
        "trunc-divide-by-zero": by_zero(lambda a, b: a.div(b, rounding_mode="trunc")),
        "remainder-by-zero": by_zero(torch.remainder),
        "fmod-by-zero": by_zero(torch.fmod),
        "wrong-dtype": doubled(x.double(), x.to(int32), x.half()),
        "wrong-rank": doubled(rand(12), rand(1, 4, 3)),
        "wrong-shape": doubled(rand(3, 4), rand(2, 3)),
        "too-many-inputs": Edge(torch.neg, [bad(x, x, x), ok(x)]),
        "too-few-inputs": Edge(torch.sub, [ok(x, rand(4, 3)), bad(x), ok(rand(4, 3), x)]),
        "more-rows-than-exported": resized(nn.Linear(4, 4), (3, 4), wrong=(5, 4)),
        "rows-above-the-bound": resized(nn.Linear(4, 4), (2, 4), (8, 4), wrong=(9, 4), dynamic=({0: n},)),
        "rows-above-the-bound-xnnpack": resized(
            nn.Linear(4, 4), (2, 4), (8, 4), wrong=(9, 4), dynamic=({0: n},), xnnpack=True
        ),
        "fixed-axis-too-long-total-fits": resized(torch.neg, (3, 4), wrong=(2, 6), dynamic=({0: Dim("n", max=3)},)),
        "dynamic-axis-too-long-total-fits": resized(torch.neg, (3, 4), wrong=(2, 12), dynamic=({0: n, 1: m},)),
        "sizes-no-longer-view": resized(
            lambda a: a.reshape(-1, 8) * 2, (4, 4), (8, 4), wrong=(3, 4), dynamic=({0: 2 * Dim("half", max=4)},)
        ),
        "sizes-no-longer-broadcast": mismatched(torch.add, {0: n, 1: m}, {0: n, 1: m}),
        "sizes-no-longer-multiply": mismatched(torch.mm, {0: n, 1: m}, {0: m, 1: n}),
    }


GROUPS = [fft, dtypes, accumulate, operators, broadcast, layout, special, integers, shapes, delegated, state, refuse]


class Method(nn.Module):
    """Presents a function, or one method of a module, as `forward`."""

    def __init__(self, model: Callable[..., Any], name: str) -> None:
        super().__init__()
        self.model, self.name = model, name

    def forward(self, *inputs: Tensor) -> tuple[Any, ...]:
        call = self.model if self.name == "forward" else getattr(self.model, self.name)
        return tuple(tree_leaves(call(*inputs)))


def fresh(step: Step) -> tuple[Tensor, ...]:
    return tuple(t.clone() for t in step.inputs)


def check_refusal(graph: nn.Module, step: Step, example: Step) -> None:
    """Raises unless the call breaks the method's signature or makes the exported graph raise."""
    if [t.dtype for t in step.inputs] != [t.dtype for t in example.inputs]:
        return
    try:
        graph(*fresh(step))
    except (AssertionError, IndexError, RuntimeError, ValueError):
        return
    raise ValueError("the exported graph accepts a call that is marked as refused")


def make(edge: Edge, folder: Path, about: str) -> None:
    examples = {step.method: step for step in reversed(edge.steps) if not step.refused}
    dynamic = (edge.dynamic,) if edge.dynamic else None

    def export(name: str) -> Any:
        module = Method(copy.deepcopy(edge.model), name).eval()
        return torch.export.export(module, fresh(examples[name]), dynamic_shapes=dynamic)

    lowered = lower({name: export(name) for name in sorted(examples)}, edge.xnnpack, edge.config, keep_graph=True)
    graphs = {"forward": lowered.edge.module()}
    for name in examples.keys() - graphs.keys():
        graphs[name] = lower(export(name), keep_graph=True).edge.module()
        for key, buffer in graphs[name].named_buffers():
            buffer.set_(graphs["forward"].get_buffer(key))

    eager, calls = copy.deepcopy(edge.model), []
    for step in edge.steps:
        if step.refused:
            check_refusal(graphs[step.method], step, examples[step.method])
            calls.append(Call(step.inputs, None, step.method))
            continue
        outputs = Method(eager, step.method).eval()(*fresh(step))
        for got, want in zip(tree_leaves(graphs[step.method](*fresh(step))), outputs, strict=True):
            rtol, atol = TOLERANCES.get(want.dtype, (0.0, 0.0))
            atol = max(atol, edge.atol or 0.0) if atol else 0.0
            torch.testing.assert_close(got, want, rtol=rtol / 2, atol=atol / 2, equal_nan=True)
        calls.append(Call(step.inputs, outputs, step.method, atol=edge.atol))
    write_case(folder, lowered, calls, about)


def main(groups: Sequence[Callable[[], Table]], description: str | None) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("out", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX", help="cases whose GROUP/CASE name matches")
    args = parser.parse_args()

    export_quietly_and_quickly()
    torch.set_grad_enabled(False)

    written = failed = 0
    for group in groups:
        torch.manual_seed(0)
        for key, edge in group().items():
            name = f"{group.__name__}/{key}"
            if not re.search(args.only, name):
                continue
            try:
                make(edge, args.out / name, f"{key}: {group.__doc__}")
                written += 1
            except Exception as error:
                print(f"{name}\t{type(error).__name__}\t{' '.join(str(error).split())[:300]}", flush=True)
                failed += 1
    print(f"{written} written, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(GROUPS, __doc__))

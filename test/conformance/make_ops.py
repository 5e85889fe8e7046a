#!/usr/bin/env python3
"""Turns PyTorch's own operator test samples (OpInfo) into cases: one exported program per sample.

A sample is kept only if it exports, is deterministic, and the exported graph agrees with eager PyTorch.
Another --seed draws other samples and other values. Cases that already exist are left alone.
"""

from __future__ import annotations

import argparse
import gc
import os
import random
import re
import signal
from pathlib import Path
from typing import Any

import torch
from case_writer import TOLERANCES, Call, export_quietly_and_quickly, lower, write_case
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

# Operators whose result is random, uninitialised or not unique.
UNDEFINED = re.compile(
    r"empty|rand|dropout|bernoulli|multinomial|normal$|normal\.|uniform|cauchy|exponential|geometric"
    r"|log_normal|rrelu|lowrank|sparse|jiterator|^resize|partial_views"
    r"|svd$|eig$|eigh$|eigvals$"
)
# Operators that no on-device model is known to need. They are left out for now.
EXOTIC = re.compile(
    r"airy|bessel|polynomial|zeta|ldl_|geqrf|ormqr|householder|sqrth|linalg.polar|histogramdd"
    r"|segment_reduce|fractional_max"
)
# (label, dtype, channels-last), in the order of how much each matters.
DRAWS = [
    ("f32", torch.float32, False),
    ("i64", torch.int64, False),
    ("c64", torch.complex64, False),
    ("f32b", torch.float32, False),
    ("nhwc", torch.float32, True),
    ("bf16", torch.bfloat16, False),
    ("bool", torch.bool, False),
    ("f32c", torch.float32, False),
    ("i32", torch.int32, False),
    ("f16", torch.float16, False),
    ("f64", torch.float64, False),
    ("u8", torch.uint8, False),
    ("i8", torch.int8, False),
    ("c128", torch.complex128, False),
    ("i16", torch.int16, False),
]
MAX_ELEMENTS = 3000


class Sample(torch.nn.Module):
    """Calls an operator on a sample whose tensors are the module's inputs."""

    def __init__(self, op: Any, sample: Any) -> None:
        super().__init__()
        self.call = op.op
        leaves, self.tree = tree_flatten((sample.input, sample.args, sample.kwargs))
        self.slots = [i for i, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]
        self.fixed = [None if i in self.slots else leaf for i, leaf in enumerate(leaves)]

    def forward(self, *tensors: torch.Tensor) -> Any:
        leaves = list(self.fixed)
        for slot, tensor in zip(self.slots, tensors, strict=True):
            leaves[slot] = tensor
        first, args, kwargs = tree_unflatten(leaves, self.tree)
        return tuple(tree_leaves(self.call(first, *args, **kwargs)))


def tensors_of(sample: Any) -> list[torch.Tensor]:
    return [t for t in tree_leaves((sample.input, sample.args, sample.kwargs)) if isinstance(t, torch.Tensor)]


def pick(op: Any, dtype: torch.dtype, channels_last: bool, chooser: random.Random) -> Any:
    def fits(tensors: list[torch.Tensor]) -> bool:
        small = all(t.layout == torch.strided and t.numel() <= MAX_ELEMENTS for t in tensors)
        return small and (not channels_last or any(t.dim() == 4 and t.numel() > 8 and t.shape[1] > 1 for t in tensors))

    samples = [s for s in op.sample_inputs("cpu", dtype, set_seed=False) if fits(tensors_of(s))]
    weights = [1 if any(t.numel() > 1 for t in tensors_of(s)) else 0.25 for s in samples]
    return chooser.choices(samples, weights)[0]


def rounding_error(module: Sample, inputs: list[torch.Tensor], outputs: tuple[Any, ...]) -> float:
    """How far eager PyTorch itself is from the same computation in double precision."""
    wide = [t.to(torch.complex128) if t.is_complex() else t.double() if t.is_floating_point() else t for t in inputs]
    try:
        pairs = [
            (a, b)
            for a, b in zip(outputs, module(*wide), strict=True)
            if getattr(a, "dtype", None) in TOLERANCES and a.numel()
        ]
        return max((float((a - b).abs().nan_to_num(0, 0, 0).max()) for a, b in pairs), default=0.0)
    except (RuntimeError, TypeError):
        return 0.0


def make(op: Any, draw: tuple[str, torch.dtype, bool], seed: str, folder: Path) -> None:
    _, dtype, channels_last = draw
    chooser = random.Random(f"{seed} {folder.parent.name} {folder.name}")
    torch.manual_seed(chooser.getrandbits(32))
    sample = pick(op, dtype, channels_last, chooser)
    module = Sample(op, sample)
    inputs = [t.detach().resolve_conj().clone(memory_format=torch.contiguous_format) for t in tensors_of(sample)]
    if channels_last:
        inputs = [t.contiguous(memory_format=torch.channels_last) if t.dim() == 4 else t for t in inputs]

    def fresh() -> tuple[torch.Tensor, ...]:
        return tuple(t.clone() for t in inputs)

    outputs = module(*fresh())
    atol = 4 * rounding_error(module, list(fresh()), outputs)
    lowered = lower(torch.export.export(module, fresh()), keep_graph=True)
    if not any(chain.instructions for chain in lowered.executorch_program.execution_plan[0].chains):
        raise ValueError("nothing to run")
    if len(lowered.executorch_program.execution_plan[0].outputs) != len(outputs):
        raise ValueError("the program writes to an input")
    for got, want in zip(tree_leaves(lowered.edge.module()(*fresh())), outputs, strict=True):
        rtol, base = TOLERANCES.get(getattr(want, "dtype", None), (0, 0))
        torch.testing.assert_close(got, want, rtol=rtol / 2, atol=max(base, atol) / 2 if base else 0, equal_nan=True)
    write_case(folder, lowered, [Call(inputs, outputs, atol=atol)], f"{op.name}: {sample.summary()}"[:400])


def make_in_child(op: Any, draw: tuple[str, torch.dtype, bool], seed: str, folder: Path) -> None:
    """A failed or interrupted export can corrupt PyTorch's global state, so each gets a process of its own."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    signal.alarm(30)
    try:
        make(op, draw, seed, folder)
    except Exception as error:
        reason = " ".join(str(error).split())[:200]
        print(f"{folder.parent.name}/{folder.name}\t{type(error).__name__}\t{reason}", flush=True)
    os._exit(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", default="0")
    parser.add_argument("--only", default="", metavar="REGEX", help="cases whose OPERATOR/DRAW name matches")
    parser.add_argument("--share", type=float, default=1.0, help="the fraction of the cases to make")
    args = parser.parse_args()

    export_quietly_and_quickly()
    lower(torch.export.export(torch.nn.Softmax(0), (torch.ones(2),)))  # warms every cache before the forks
    gc.freeze()

    for draw in DRAWS:
        for op in op_db:
            name = ".".join(filter(None, [op.name, op.variant_test_name])).removeprefix("nn.functional.")
            folder = args.out / name / draw[0]
            wanted = re.search(args.only, f"{name}/{draw[0]}") and draw[1] in op.supported_dtypes("cpu")
            if not wanted or UNDEFINED.search(name) or EXOTIC.search(name) or folder.exists():
                continue
            if random.Random(f"share {args.seed} {name} {draw[0]}").random() >= args.share:
                continue
            make_in_child(op, draw, args.seed, folder)


if __name__ == "__main__":
    main()

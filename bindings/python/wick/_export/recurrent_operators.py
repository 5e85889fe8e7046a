"""Tells PyTorch the schemas, result shapes and meaning of the operators in portable_ops/recurrent.

Files hold these names, so neither the parameters nor the meaning of a version ever change.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

library = torch.library.Library("wick_recurrent", "DEF")


def _declare(
    name: str, parameters: str, results: list[str], fake: Callable[..., Any], real: Callable[..., Any]
) -> None:
    """`real` serves where a graph runs in PyTorch, as it does for calibration."""
    written = [f"Tensor({letter}!)" for letter in "abc"[: len(results)]]
    outs = ", ".join(f"{kind} {result}" for kind, result in zip(written, results, strict=True))
    library.define(f"{name}({parameters}) -> ({', '.join('Tensor' for _ in results)})")
    library.define(f"{name}.out({parameters}, *, {outs}) -> ({', '.join(written)})")
    library.impl(name, real, "CPU")
    torch.library.register_fake(f"wick_recurrent::{name}", fake, lib=library)


def _fake_layer(x: Tensor, batch_sizes: Tensor | None, *rest: Any) -> tuple[Tensor, ...]:
    states = rest[:-3]
    directions, _, width = states[0].shape
    return x.new_empty(*x.shape[:-1], directions * width), *(state.new_empty(state.shape) for state in states)


def _layer(function: Callable[..., Any], x: Tensor, batch_sizes: Tensor | None, *rest: Any) -> tuple[Tensor, ...]:
    *states, weights, has_biases, batch_first = rest
    arguments = (states if len(states) > 1 else states[0], weights, has_biases, 1, 0.0, False, len(states[0]) == 2)
    results = function(x, *arguments, batch_first) if batch_sizes is None else function(x, batch_sizes, *arguments)
    return tuple(result.contiguous() for result in results)


def _count_up_to(most: int | torch.SymInt) -> torch.SymInt:
    """A positive size that depends on values."""
    if isinstance(most, int):
        return torch.library.get_ctx().new_dynamic_size(min=1, max=most)
    bound = most.node.shape_env.bound_sympy(most.node.expr).upper
    return torch.library.get_ctx().new_dynamic_size(min=1, max=int(bound) if bound.is_Integer else None)


def _fake_pack(x: Tensor, lengths: Tensor, batch_first: bool) -> tuple[Tensor, Tensor]:
    rows, steps = _count_up_to(x.shape[0] * x.shape[1]), _count_up_to(x.shape[int(batch_first)])
    return x.new_empty(rows, *x.shape[2:]), lengths.new_empty(steps)


def _fake_pad(x: Tensor, batch_sizes: Tensor, batch: int, length: int, batch_first: bool, _: float) -> Any:
    sizes = (batch, length) if batch_first else (length, batch)
    return x.new_empty(*sizes, *x.shape[1:]), batch_sizes.new_empty(batch)


def _pad(x: Tensor, batch_sizes: Tensor, batch: int, length: int, batch_first: bool, padding: float) -> Any:
    padded, lengths = torch._pad_packed_sequence(x, batch_sizes, batch_first, padding, length)
    return padded.contiguous(), lengths


def _filter(x: Tensor, feedforward: Tensor, feedback: Tensor) -> Tensor:
    taps, order = feedforward.shape[1], feedback.shape[1]
    windows = torch.nn.functional.pad(x, (taps - 1, 0)).unfold(2, taps, 1)
    y = torch.nn.functional.pad((windows * feedforward.flip(1)[:, None]).sum(3), (order, 0))
    oldest_first = feedback.flip(1)
    for t in range(x.shape[2]):
        y[..., t + order] -= (y[..., t : t + order] * oldest_first).sum(2)
    return y[..., order:].contiguous()


for _cell in ("lstm", "gru", "rnn_tanh", "rnn_relu"):
    _states = ["hidden", "memory"] if _cell == "lstm" else ["hidden"]
    _declare(
        f"{_cell}_v1",
        f"Tensor input, Tensor? batch_sizes, {', '.join(f'Tensor {state}' for state in _states)}, Tensor[] weights, "
        "bool has_biases, bool batch_first",
        ["out", *(f"last_{state}" for state in _states)],
        _fake_layer,
        functools.partial(_layer, getattr(torch, _cell)),
    )
_declare(
    "pack_v1",
    "Tensor input, Tensor lengths, bool batch_first",
    ["out", "batch_sizes"],
    _fake_pack,
    torch._pack_padded_sequence,
)
_declare(
    "pad_v1",
    "Tensor input, Tensor batch_sizes, SymInt batch, SymInt length, bool batch_first, Scalar padding",
    ["out", "lengths"],
    _fake_pad,
    _pad,
)
_declare(
    "filter_v1",
    "Tensor input, Tensor feedforward, Tensor feedback",
    ["out"],
    lambda x, *_: x.new_empty(x.shape),
    _filter,
)

"""Tells PyTorch the schemas and result shapes of the integer layers in portable_ops/int8. Only Wick can run them.

Files hold these names, so neither their parameters nor their meaning ever change.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

_WINDOW = "int[2] stride, int[4] padding, int[2] dilation"
_OUTPUT = "int output_zero_point, int low, int high"
_WEIGHTED = "Tensor input, Tensor weight, Tensor scalings"
_SUM = (
    f"Tensor a, Tensor b, int a_zero_point, int a_multiplier, int b_zero_point, int b_multiplier, int shift, {_OUTPUT}"
)
_CELL = (
    "Tensor input_weight, Tensor input_scalings, Tensor hidden_weight, Tensor hidden_scalings, int input_zero_point, "
    "int multiplier, int shift, int output_zero_point"
)

library = torch.library.Library("wick_int8", "DEF")


def _declare(name: str, parameters: str, fake: Callable[..., Any], results: Sequence[str] = ("out",)) -> None:
    written = [f"Tensor({letter}!)" for letter in "abc"[: len(results)]]
    outs = ", ".join(map(" ".join, zip(written, results, strict=True)))
    library.define(f"{name}({parameters}) -> ({', '.join('Tensor' for _ in results)})")
    library.define(f"{name}.out({parameters}, *, {outs}) -> ({', '.join(written)})")
    torch.library.register_fake(f"wick_int8::{name}", fake, lib=library)


def _broadcast(a: Tensor, b: Tensor, *_: Any) -> Tensor:
    return a.new_empty(torch.broadcast_shapes(a.shape, b.shape))


def _swept(x: Tensor, hidden: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    directions, _, width = hidden.shape
    return x.new_empty(*x.shape[:2], directions * width), hidden.new_empty(hidden.shape)


def _windowed(
    x: Tensor, channels: int, kernel: Sequence[int], stride: list[int], padding: list[int], dilation: list[int], *_: Any
) -> Tensor:
    padded = [x.shape[1 + d] + padding[d] + padding[2 + d] for d in range(2)]
    sizes = [(padded[d] - (kernel[d] - 1) * dilation[d] - 1) // stride[d] + 1 for d in range(2)]
    return x.new_empty(x.shape[0], *sizes, channels)


_declare(
    "conv2d",
    f"{_WEIGHTED}, {_WINDOW}, int input_zero_point, {_OUTPUT}",
    lambda x, weight, _, *rest: _windowed(x, weight.shape[0], weight.shape[1:3], *rest),
)
_declare(
    "depthwise_conv2d",
    f"{_WEIGHTED}, {_WINDOW}, int input_zero_point, {_OUTPUT}",
    lambda x, weight, _, *rest: _windowed(x, x.shape[3], weight.shape[:2], *rest),
)
_declare(
    "linear",
    f"{_WEIGHTED}, int input_zero_point, {_OUTPUT}",
    lambda x, weight, *_: x.new_empty(*x.shape[:-1], weight.shape[0]),
)
_declare("add", _SUM, lambda a, *_: a.new_empty(a.shape))
_declare("broadcast_add", _SUM, _broadcast)
_declare(
    "mul", f"Tensor a, Tensor b, int a_zero_point, int b_zero_point, int multiplier, int shift, {_OUTPUT}", _broadcast
)
_declare(
    "avg_pool2d",
    f"Tensor input, int[2] kernel, {_WINDOW}, int multiplier, int shift, int input_zero_point, {_OUTPUT}",
    lambda x, *rest: _windowed(x, x.shape[3], *rest),
)
_declare("max_pool2d", f"Tensor input, int[2] kernel, {_WINDOW}", lambda x, *rest: _windowed(x, x.shape[3], *rest))
_declare("lookup", "Tensor input, Tensor table", lambda x, table: torch.empty_like(x, dtype=table.dtype))
_declare(
    "softmax", "Tensor input, Tensor powers, ScalarType dtype", lambda x, _, dtype: x.new_empty(x.shape, dtype=dtype)
)
_declare(
    "resample",
    "Tensor input, Tensor rows, Tensor columns",
    lambda x, rows, columns: x.new_empty(x.shape[0], len(rows), len(columns), x.shape[3]),
)
_declare("gru", f"Tensor input, Tensor hidden, int hidden_bits, {_CELL}", _swept, ["out", "last_hidden"])
_declare(
    "lstm",
    f"Tensor input, Tensor hidden, int hidden_bits, Tensor memory, int memory_bits, {_CELL}",
    lambda x, hidden, *_: (*_swept(x, hidden), hidden.new_empty(hidden.shape)),
    ["out", "last_hidden", "last_memory"],
)

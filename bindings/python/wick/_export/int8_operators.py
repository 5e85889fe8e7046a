"""Tells PyTorch the schemas and result shapes of the integer layers in portable_ops/int8. Only Wick can run them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

_WINDOW = "int[2] stride, int[4] padding, int[2] dilation"
_OUTPUT = "int output_zero_point, int low, int high"
_WEIGHTED = "Tensor input, Tensor weight, Tensor scalings"

library = torch.library.Library("wick_int8", "DEF")


def _declare(name: str, parameters: str, result: Callable[..., Tensor]) -> None:
    library.define(f"{name}({parameters}) -> Tensor")
    library.define(f"{name}.out({parameters}, *, Tensor(a!) out) -> Tensor(a!)")
    torch.library.register_fake(f"wick_int8::{name}", result, lib=library)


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
_declare(
    "add",
    f"Tensor a, Tensor b, int a_zero_point, int a_multiplier, int b_zero_point, int b_multiplier, int shift, {_OUTPUT}",
    lambda a, *_: a.new_empty(a.shape),
)
_declare(
    "avg_pool2d",
    f"Tensor input, int[2] kernel, {_WINDOW}, int multiplier, int shift, int input_zero_point, {_OUTPUT}",
    lambda x, *rest: _windowed(x, x.shape[3], *rest),
)
_declare("max_pool2d", f"Tensor input, int[2] kernel, {_WINDOW}", lambda x, *rest: _windowed(x, x.shape[3], *rest))

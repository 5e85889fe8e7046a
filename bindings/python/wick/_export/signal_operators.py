"""Tells PyTorch the schema and the result's shape of the operator in portable_ops/fft/frames.cc."""

from __future__ import annotations

import torch
from torch import Tensor

# Files hold this name, so neither its parameters nor its meaning ever change.
_PARAMETERS = "Tensor signal, Tensor window, int hop, int normalization, int exponent"
library = torch.library.Library("wick_signal", "DEF")
library.define(f"stft_v1({_PARAMETERS}) -> Tensor")
library.define(f"stft_v1.out({_PARAMETERS}, *, Tensor(a!) out) -> Tensor(a!)")


@torch.library.register_fake("wick_signal::stft_v1", lib=library)
def _fake(signal: Tensor, window: Tensor, hop: int, normalization: int, exponent: int) -> Tensor:
    sizes = *signal.shape[:-1], (signal.shape[-1] - len(window)) // hop + 1, len(window) // 2 + 1
    return signal.new_empty(sizes, dtype=torch.float32 if exponent else torch.complex64)

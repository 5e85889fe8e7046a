"""Stand-ins for the spectral functions whose stock decompositions unroll, fail or fix a dynamic length."""

from __future__ import annotations

import contextlib
from typing import Any
from unittest import mock

import torch
import torch._refs.fft
import torch.nn.functional as F
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true


def istft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
) -> Tensor:
    """torch.istft for any batch, any n_fft and a dynamic length. Eager PyTorch has checked the arguments."""
    hop = n_fft // 4 if hop_length is None else hop_length
    if window is None:
        window = torch.ones(win_length or n_fft, dtype=input.dtype.to_real())
    if margin := n_fft - window.shape[0]:
        window = F.pad(window, (margin // 2, margin - margin // 2))

    spectra = (input if input.dim() == 3 else input[None]).transpose(1, 2)
    norm = "ortho" if normalized else None
    # irfft ignores the upper half of a two-sided spectrum.
    frames = (torch.fft.ifft if return_complex else torch.fft.irfft)(spectra, n_fft, norm=norm)

    count = frames.shape[1]
    total = n_fft + hop * (count - 1)
    start = n_fft // 2 if center else 0
    if length is None:
        length = total - 2 * start
    fits = statically_known_true(start + length <= total)

    def overlap_add(parts: Tensor) -> Tensor:
        summed = torch.ops.aten.unfold_backward(parts, (parts.shape[0], total), 1, n_fft, hop)
        return summed[:, start : start + length if fits else None]

    # The stock version asks for the envelope in the signal's batch size, which is what unrolls.
    signal = overlap_add(frames * window) / overlap_add(window.pow(2).expand(1, count, n_fft))
    if not fits:
        signal = F.pad(signal, (0, torch.sym_max(start + length - total, 0))).narrow(1, 0, length)
    return signal if input.dim() == 3 else signal[0]


def stft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Tensor:
    """aten.stft. The stock version transposes in place, which loses track of a length such as `math.ceil(n / hop)`."""
    width = win_length or n_fft
    if margin := n_fft - width:
        window = F.pad(input.new_ones(width) if window is None else window, (margin // 2, margin - margin // 2))
        input = F.pad(input, (margin // 2, margin // 2)) if align_to_window else input
    frames = (input if input.dim() == 2 else input[None]).unfold(-1, n_fft, hop_length or n_fft // 4)
    frames = frames if window is None else frames * window
    is_halved = not frames.is_complex() if onesided is None else onesided
    spectra = (torch.fft.rfft if is_halved else torch.fft.fft)(frames, norm="ortho" if normalized else None)
    spectra = spectra.transpose(1, 2) if input.dim() == 2 else spectra.transpose(1, 2).squeeze(0)
    return (
        spectra if return_complex or (return_complex is None and frames.is_complex()) else torch.view_as_real(spectra)
    )


def dynamic_fft_norms() -> contextlib.AbstractContextManager[Any]:
    """The stock decompositions take the root of a transform's length in Python, which fixes that length."""
    stock = torch._refs.fft._apply_norm

    def apply_norm(x: Tensor, norm: str | None, signal_numel: int, forward: bool) -> Tensor:
        if norm == "ortho" and isinstance(signal_numel, torch.SymInt):
            return x * torch.scalar_tensor(signal_numel, dtype=x.dtype.to_real()).rsqrt()
        return stock(x, norm, signal_numel, forward)

    return mock.patch.object(torch._refs.fft, "_apply_norm", apply_norm)

"""Short-time Fourier transforms, as audio front ends and vocoders use them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from spelling import Apply, Family, Spelling, exported_by, noise, spell, varying
from torch import Tensor

SIZE, HOP, SAMPLES = 32, 8, 192
BINS = SIZE // 2 + 1


def spectrogram(finish: Callable[[Any, Tensor], Tensor], **options: Any) -> Spelling:
    def run(m: Any, wave: Tensor) -> Tensor:
        return finish(m, torch.stft(wave, SIZE, HOP, window=m.window, return_complex=True, **options))

    model = Apply(run, window=torch.hann_window(SIZE), filters=noise(BINS, 8).abs())
    return spell(model, noise(1, SAMPLES) / 4)


def power() -> Spelling:
    """As torchaudio's Spectrogram computes it."""
    return spectrogram(lambda _, z: z.abs().pow(2.0))


def whisper_log_mel(m: Any, spectrum: Tensor) -> Tensor:
    decades = (m.filters.T @ spectrum[..., :-1].abs() ** 2).clamp(min=1e-10).log10()
    return (torch.maximum(decades, decades.max() - 8.0) + 4.0) / 4.0


def inverse() -> Spelling:
    def run(m: Any, pairs: Tensor) -> Tensor:
        return torch.istft(torch.view_as_complex(pairs), SIZE, HOP, window=m.window)

    return spell(Apply(run, window=torch.hann_window(SIZE)), noise(1, BINS, 20, 2))


SPELLINGS: Family = {
    "centred": lambda: spectrogram(lambda _, z: torch.view_as_real(z)),
    "uncentred": lambda: spectrogram(lambda _, z: torch.view_as_real(z), center=False),
    "magnitude": lambda: spectrogram(lambda _, z: z.abs()),
    "power": power,
    "power_dynamic": lambda: exported_by("wick", varying(power(), 1)),
    "power_of_pairs": lambda: spectrogram(lambda _, z: torch.view_as_real(z).pow(2).sum(-1)),
    "power_of_parts": lambda: spectrogram(lambda _, z: z.real**2 + z.imag**2),
    "whisper": lambda: spectrogram(whisper_log_mel),
    "inverse": lambda: exported_by("wick", inverse()),
}

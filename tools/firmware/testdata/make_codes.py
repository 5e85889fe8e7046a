#!/usr/bin/env python3
"""How codes.pte was made. Do not make it again: it is a sample, which every later version must run.

It has the newer operators on codes, the fused STFT, quantized_io, overlapping results and a transient arena.
"""

from __future__ import annotations

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import wick


class Sample(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolution, self.gru, self.lstm = nn.Conv2d(2, 4, 3), nn.GRU(4, 5), nn.LSTM(5, 6)

    def forward(self, image: Tensor) -> Tensor:
        x = self.convolution(image).tanh()
        x = F.interpolate(x * x.mean((2, 3), keepdim=True) + x.amax(1, keepdim=True), (2, 3), mode="bilinear")
        steps = self.lstm(self.gru(3 * x.flatten(2).permute(2, 0, 1))[0])[0]
        return (10 * steps[-1]).softmax(1)

    def spectrum(self, wave: Tensor) -> Tensor:
        return torch.stft(wave, 8, 8, window=torch.ones(8), center=False, return_complex=True).abs()


if __name__ == "__main__":
    torch.manual_seed(0)
    images = [(torch.randn(1, 2, 6, 8).contiguous(memory_format=torch.channels_last),) for _ in range(16)]
    report = wick.export(
        Sample(),
        {"forward": images[0], "spectrum": (torch.randn(8),)},
        Path(__file__).with_name("codes.pte"),
        quantize="int8",
        calibration={"forward": images},
        quantized_io="int8",
        target="microcontroller",
    )
    ramp = torch.arange(-48, 48, dtype=torch.int8).view(1, 6, 8, 2).permute(0, 3, 1, 2)
    print(report, wick.load(report.path)(ramp))

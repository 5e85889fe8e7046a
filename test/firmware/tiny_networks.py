"""Small networks of the kinds that firmware runs.

kws, vww, resnet and ad have the layer sizes of the four MLPerf Tiny benchmarks. The others are ways in which people
really write such models. All weights are random, so they say nothing about accuracy.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn


def conv(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1, relu: bool = True) -> list[nn.Module]:
    layers = [nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False), nn.BatchNorm2d(outputs)]
    return [*layers, nn.ReLU()] if relu else layers


def separable(inputs: int, outputs: int, stride: int = 1) -> list[nn.Module]:
    return conv(inputs, inputs, 3, stride, groups=inputs) + conv(inputs, outputs, 1)


def classifier(channels: int, classes: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes), nn.Softmax(-1)]


def keyword_spotter() -> nn.Module:
    """DS-CNN: 49 frames of 10 cepstral coefficients to 12 classes."""
    stem = [nn.Conv2d(1, 64, (10, 4), 2, (5, 1), bias=False), nn.BatchNorm2d(64), nn.ReLU()]
    return nn.Sequential(*stem, *(layer for _ in range(4) for layer in separable(64, 64)), *classifier(64, 12))


def wake_words() -> nn.Module:
    """MobileNetV1 at a quarter of its width: a colour image of 96 by 96 to 2 classes."""
    layers, channels = conv(3, 8, 3, 2), 8
    for outputs, stride in [(16, 1), (32, 2), (32, 1), (64, 2), (64, 1), (128, 2), *[(128, 1)] * 5, (256, 2), (256, 1)]:
        layers += separable(channels, outputs, stride)
        channels = outputs
    return nn.Sequential(*layers, *classifier(channels, 2))


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(*conv(inputs, outputs, 3, stride), *conv(outputs, outputs, 3, relu=False))
        self.shortcut = nn.Identity() if stride == 1 else nn.Conv2d(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.body(x) + self.shortcut(x))


def resnet8() -> nn.Module:
    """A colour image of 32 by 32 to 10 classes."""
    stages = [Residual(16, 16, 1), Residual(16, 32, 2), Residual(32, 64, 2)]
    return nn.Sequential(*conv(3, 16, 3), *stages, *classifier(64, 10))


def autoencoder() -> nn.Module:
    """Anomaly detection: five frames of 128 mel bands, through a code of 8 numbers, and back."""
    widths = [640, *[128] * 4, 8, *[128] * 4]
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(128, 640))


def padded_as_in_keras(model: nn.Module) -> nn.Module:
    """A 3 by 3 convolution of stride 2 pads only below and to the right. Conv2d cannot, so ports add a pad layer."""
    layers: list[nn.Module] = []
    for layer in model.children():
        if isinstance(layer, nn.Conv2d) and layer.stride == (2, 2):
            layer.padding = (0, 0)
            layers.append(nn.ZeroPad2d((0, 1, 0, 1)))
        layers.append(layer)
    return nn.Sequential(*layers)


class FromCamera(nn.Module):
    """Takes the bytes of a camera's frame, [1, height, width, 3]."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, frame: Tensor) -> Tensor:
        return self.network(frame.permute(0, 3, 1, 2).float() / 255)


class Excited(nn.Module):
    """A block of MobileNetV3: widen, depthwise, squeeze and excite, narrow."""

    def __init__(self, channels: int, wide: int) -> None:
        super().__init__()
        pointwise, depthwise = conv(channels, wide, 1, relu=False), conv(wide, wide, 3, groups=wide, relu=False)
        self.widen = nn.Sequential(*pointwise, nn.Hardswish(), *depthwise, nn.Hardswish())
        squeeze, excite = nn.Conv2d(wide, wide // 4, 1), nn.Conv2d(wide // 4, wide, 1)
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), squeeze, nn.ReLU(), excite, nn.Hardsigmoid())
        self.narrow = nn.Sequential(*conv(wide, channels, 1, relu=False))

    def forward(self, x: Tensor) -> Tensor:
        wide = self.widen(x)
        return x + self.narrow(wide * self.gate(wide))


class SpelledOutGru(nn.Module):
    """One step of nn.GRU from two linear layers, which is the usual way to get a recurrent layer quantized."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.from_input, self.from_state = nn.Linear(inputs, 3 * hidden), nn.Linear(hidden, 3 * hidden)

    def forward(self, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        new, old = self.from_input(x).chunk(3, -1), self.from_state(state).chunk(3, -1)
        reset, keep = (new[0] + old[0]).sigmoid(), (new[1] + old[1]).sigmoid()
        candidate = (new[2] + reset * old[2]).tanh()
        state = candidate + keep * (state - candidate)
        return state, state


class Denoiser(nn.Module):
    """Takes 8 ms of 16 kHz audio and gives as much back. A GRU chooses a gain for each of 32 bands of the spectrum."""

    FRAME, HOP, BANDS, HIDDEN = 256, 128, 32, 64

    def __init__(self, gru: Callable[[int, int], nn.Module] = nn.GRU) -> None:
        super().__init__()
        bins = self.FRAME // 2 + 1
        self.register_buffer("window", torch.hann_window(self.FRAME).sqrt())
        self.register_buffer("heard", torch.zeros(self.HOP))
        self.register_buffer("tail", torch.zeros(self.HOP))
        self.register_buffer("state", torch.zeros(1, 1, self.HIDDEN))
        self.bands = nn.Linear(bins, self.BANDS)
        self.gru = gru(self.BANDS, self.HIDDEN)
        self.gains = nn.Linear(self.HIDDEN, bins)

    def forward(self, hop: Tensor) -> Tensor:
        spectrum = torch.fft.rfft(torch.cat([self.heard, hop]) * self.window)
        features = self.bands(torch.log1p(spectrum.abs())[None]).relu()
        hidden, state = self.gru(features[None], self.state)
        frame = torch.fft.irfft(spectrum * self.gains(hidden[0]).sigmoid()[0], self.FRAME) * self.window
        result = self.tail + frame[: self.HOP]
        self.heard.copy_(hop)
        self.tail.copy_(frame[self.HOP :])
        self.state.copy_(state)
        return result


@dataclass(frozen=True)
class Case:
    build: Callable[[], nn.Module]
    shape: tuple[int, ...]
    dtype: torch.dtype = torch.float32

    def draw(self, batch: int | None = None) -> Tensor:
        shape = self.shape if batch is None else (batch, *self.shape[1:])
        return torch.randn(shape) if self.dtype.is_floating_point else torch.randint(256, shape, dtype=self.dtype)


CASES = {
    "kws": Case(keyword_spotter, (1, 1, 49, 10)),
    "vww": Case(wake_words, (1, 3, 96, 96)),
    "resnet": Case(resnet8, (1, 3, 32, 32)),
    "ad": Case(autoencoder, (1, 640)),
    "denoiser": Case(Denoiser, (Denoiser.HOP,)),
    "denoiser_spelled": Case(lambda: Denoiser(SpelledOutGru), (Denoiser.HOP,)),
    "vww_camera": Case(lambda: FromCamera(wake_words()), (1, 96, 96, 3), torch.uint8),
    "vww_padded": Case(lambda: padded_as_in_keras(wake_words()), (1, 3, 96, 96)),
    "excited": Case(lambda: nn.Sequential(*conv(3, 16, 3, 2), Excited(16, 48), *classifier(16, 10)), (1, 3, 48, 48)),
}


def settled(case: Case) -> nn.Module:
    """Gives each batch norm the statistics of its input, so that the signal neither dies nor blows up."""
    model = case.build()
    norms = [layer for layer in model.modules() if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1.0
        norm.bias.uniform_(0.5, 1.5)  # With half of all units off, a deep random network amplifies rounding errors.
    if norms:
        model.train()(case.draw(batch=16))
    return model.eval()

#!/usr/bin/env python3
"""Audio and spectral cases: STFT and ISTFT, speech front ends, separation, vocoders and complex arithmetic.

A case is written only if the exported graph agrees with eager PyTorch (delegated dynamic graphs, which PyTorch
cannot run, rely on their undelegated twins). Its atol is the default, or four times PyTorch's own float32
rounding error (measured against a float64 run) where that is larger.
Another --seed draws other signals and weights. make_dtypes.py uses the same driver.
"""

from __future__ import annotations

import argparse
import copy
import math
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from case_writer import TOLERANCES, Assembly, Call, export_quietly_and_quickly, lower, write_case
from executorch.exir import ExecutorchBackendConfig
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from torch import Tensor, nn
from torch.export import Dim
from torch.utils._pytree import tree_leaves

Inputs = tuple[Tensor, ...]


class Net(Assembly):
    """A function as a module. Each of its parts reaches it as a keyword argument."""

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(*inputs, **{name: getattr(self, name) for name in self.names})


@dataclass
class Case:
    """A module and the calls made on it, in order. It is exported with the first call's inputs."""

    net: Net
    calls: Sequence[Inputs]
    dynamic: tuple[Any, ...] | None = None  # Per input, its dynamic dimensions.
    refused: Sequence[int] = ()  # The calls that must be refused.
    state: Sequence[str] = ()  # The buffers that calls write to; the file stores their first values.


@dataclass
class Registry:
    """Case functions by name. A function's docstring becomes the case's description."""

    entries: dict[str, tuple[Callable[[], Case], bool]] = field(default_factory=dict)

    def __call__(self, make: Callable[[], Case]) -> Callable[[], Case]:
        self.entries[make.__name__.replace("_", "-")] = (make, False)
        return make

    def also_xnnpack(self, make: Callable[[], Case]) -> Callable[[], Case]:
        self.entries[self(make).__name__.replace("_", "-") + "-xnnpack"] = (make, True)
        return make


def widen(tensor: Tensor) -> Tensor:
    wider = {torch.float32: torch.float64, torch.complex64: torch.complex128}
    return tensor.to(wider.get(tensor.dtype, tensor.dtype), copy=True)


def rounding_error(outputs: Any, precise: Any) -> float:
    pairs = zip(tree_leaves(outputs), tree_leaves(precise), strict=True)
    single = [(a, b) for a, b in pairs if a.dtype in (torch.float32, torch.complex64)]
    return max((float((a - b).abs().nan_to_num(0, 0, 0).max()) for a, b in single), default=0.0)


@torch.no_grad()  # With gradients on, view_as_complex after a trainable layer cannot be lowered.
def build(case: Case, xnnpack: bool, folder: Path, about: str) -> None:
    net = case.net.eval().requires_grad_(False)
    eager, precise = copy.deepcopy(net), copy.deepcopy(net)._apply(widen)
    program = torch.export.export(net, case.calls[0], dynamic_shapes=case.dynamic and (case.dynamic,))
    config = ExecutorchBackendConfig(passes=[InitializedMutableBufferPass(list(case.state))]) if case.state else None
    lowered = lower(program, xnnpack, config, keep_graph=True)
    if any(bounds.lower == bounds.upper for bounds in lowered.edge.range_constraints.values()):
        raise ValueError("lowering made a dynamic dimension static")
    # PyTorch runs a delegated partition only at the sizes that it was exported with.
    graph = None if xnnpack and case.dynamic else lowered.edge.module()
    calls = []
    for index, inputs in enumerate(case.calls):
        if index in case.refused:
            calls.append(Call(inputs, None))
            continue
        outputs = [t.clone() for t in tree_leaves(eager(*inputs))]
        atol = 4 * rounding_error(outputs, precise(*map(widen, inputs)))
        for got, want in zip(tree_leaves(graph(*inputs)), outputs, strict=True) if graph else ():
            rtol, base = TOLERANCES.get(want.dtype, (0, 0))
            torch.testing.assert_close(got, want, rtol=rtol, atol=max(base, atol) if base else 0, equal_nan=True)
        calls.append(Call(inputs, outputs, atol=atol))
    shutil.rmtree(folder, ignore_errors=True)
    write_case(folder, lowered, calls, about)


def main(registry: Registry, description: str | None) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("out", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX", help="cases whose name matches")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    export_quietly_and_quickly()

    failures = 0
    for name, (make, xnnpack) in registry.entries.items():
        if not re.search(args.only, name):
            continue
        torch.manual_seed(zlib.crc32(f"{args.seed} {make.__name__}".encode()))
        try:
            build(make(), xnnpack, args.out / name, " ".join((make.__doc__ or "").split()))
        except Exception as error:
            failures += 1
            print(f"{name}\t{type(error).__name__}\t{' '.join(str(error).split())[:400]}", flush=True)
    return 1 if failures else 0


case = Registry()

# Signals and filters.


def voice(*shape: int) -> Tensor:
    """Speech-like audio at 16 kHz: the harmonics of a gliding pitch, in syllables, over a noise floor."""
    time = torch.arange(shape[-1]) / 16000
    pitch = 100 + 120 * torch.rand(*shape[:-1], 1) + 25 * torch.sin(2 * math.pi * 3 * time)
    phase = 2 * math.pi * pitch.cumsum(-1) / 16000
    harmonics = sum(torch.sin(k * phase + k * k) / k for k in range(1, 16))
    return 0.2 * harmonics * (0.6 + 0.4 * torch.sin(2 * math.pi * 4 * time)) + 0.02 * torch.randn(shape)


def noise(*shape: int, dtype: torch.dtype = torch.complex64) -> Tensor:
    return torch.randn(shape, dtype=dtype)


def mel_edges(mels: int) -> Tensor:
    """The corners of `mels` triangular filters from 0 to 8 kHz, in Hz."""
    return 700 * torch.expm1(torch.linspace(0, math.log1p(8000 / 700), mels + 2))


def mel_filters(n_fft: int, mels: int) -> Tensor:
    """A [mels, n_fft // 2 + 1] matrix."""
    edges, bins = mel_edges(mels)[:, None], torch.linspace(0, 8000, n_fft // 2 + 1)
    rising = (bins - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - bins) / (edges[2:] - edges[1:-1])
    return torch.minimum(rising, falling).clamp(min=0)


def stft(audio: Tensor, window: Tensor, hop: int, **options: Any) -> Tensor:
    return torch.stft(audio, len(window), hop, window=window, return_complex=True, **options)


def istft(spectrum: Tensor, window: Tensor, hop: int, **options: Any) -> Tensor:
    return torch.istft(spectrum, len(window), hop, window=window, **options)


def spelled_out_istft(spectrum: Tensor, window: Tensor, hop: int, length: int, norm: str | None = None) -> Tensor:
    """A centred torch.istft, with the same operators, that also exports for an odd n_fft or a large batched one."""
    size = len(window)
    frames = torch.fft.irfft(spectrum.transpose(1, 2), size, norm=norm) * window

    def overlap_add(parts: Tensor) -> Tensor:
        shape = [parts.shape[0], size + hop * (parts.shape[1] - 1)]
        return torch.ops.aten.unfold_backward(parts, shape, 1, size, hop)[:, size // 2 : size // 2 + length]

    return overlap_add(frames) / overlap_add(window.square().expand(1, frames.shape[1], size))


# STFT and ISTFT. torch.istft does not export with an odd n_fft, and with a batch above one it becomes one index_put
# for each sample of the window. Those cases keep the window short, invert one channel at a time, or spell it out.


def round_trip(audio: Tensor, window: Tensor, n_fft: int, hop: int, length: int | None = None, **options: Any) -> Case:
    """Returns the spectrum too, so that two mistakes cannot cancel."""

    def forward(x: Tensor, window: Tensor) -> tuple[Tensor, Tensor]:
        spectrum = torch.stft(x, n_fft, hop, len(window), window, return_complex=True, **options)
        return spectrum, torch.istft(spectrum, n_fft, hop, len(window), window, length=length, **options)

    return Case(Net(forward, window=window), [(audio,)])


def spelled_out_round_trip(audio: Tensor, window: Tensor, hop: int, length: int, normalized: bool = False) -> Case:
    def forward(x: Tensor, window: Tensor) -> tuple[Tensor, Tensor]:
        spectrum = stft(x, window, hop, normalized=normalized)
        return spectrum, spelled_out_istft(spectrum, window, hop, length, "ortho" if normalized else None)

    spectrum, rebuilt = forward(audio, window)
    torch.testing.assert_close(rebuilt, istft(spectrum, window, hop, length=length, normalized=normalized))
    return Case(Net(forward, window=window), [(audio,)])


@case
def round_trip_4096() -> Case:
    """Pad, reshape, STFT and ISTFT with n_fft 4096, hop 1024, normalized and no window, on one channel."""

    def forward(x: Tensor) -> Tensor:
        x = F.pad(x, (0, 912))
        spectrum = torch.stft(x.reshape(-1, x.shape[-1]), 4096, 1024, 4096, normalized=True, return_complex=True)
        return torch.istft(spectrum, 4096, 1024, 4096, normalized=True)

    return Case(Net(forward), [(voice(1, 1, 15472),)])


@case
def round_trip_4096_hann_stereo() -> Case:
    """A stereo STFT with a Hann window of 4096, hop 1024, normalized; one ISTFT for each channel."""

    def forward(x: Tensor, window: Tensor) -> tuple[Tensor, Tensor]:
        spectrum = stft(F.pad(x, (0, 912)).flatten(0, 1), window, 1024, normalized=True)
        return spectrum, torch.stack([istft(channel, window, 1024, normalized=True) for channel in spectrum])

    return Case(Net(forward, window=torch.hann_window(4096)), [(voice(1, 2, 7280),)])


@case
def round_trip_4096_stereo() -> Case:
    """Both channels at once with n_fft 4096, hop 1024, normalized and a rectangular window."""
    return spelled_out_round_trip(voice(2, 8192), torch.ones(4096), 1024, 8192, normalized=True)


@case
def round_trip_stereo_unrolled() -> Case:
    """One ISTFT over two channels, whose window envelope the exporter unrolls into n_fft (64) index_put calls."""
    return round_trip(voice(2, 512), torch.hann_window(64), 64, 16, normalized=True)


@case
def round_trip_uncentered() -> Case:
    """center=False with a Hamming window, on audio with no batch dimension."""
    return round_trip(voice(2048), torch.hamming_window(256), 256, 64, center=False)


@case
def round_trip_short_window() -> Case:
    """A window of 400 inside n_fft 512, hop 160; length= trims the result."""
    return round_trip(voice(1, 3200), torch.hann_window(400), 512, 160, length=3000)


@case
def round_trip_two_sided() -> Case:
    """onesided=False on real audio."""
    return round_trip(voice(1, 1024), torch.hann_window(128), 128, 32, onesided=False)


@case
def round_trip_odd() -> Case:
    """n_fft 441 (3 * 3 * 7 * 7) has no Nyquist bin; the result is trimmed to 2000 samples."""
    return spelled_out_round_trip(voice(1, 2205), torch.hann_window(441), 110, 2000)


@case
def round_trip_prime() -> Case:
    """A prime n_fft, 1021, with a hop that does not divide it."""
    return spelled_out_round_trip(voice(2, 4000), torch.hann_window(1021), 255, 4000)


@case
def round_trip_padded_length() -> Case:
    """length= beyond the last frame, so the tail is zeros."""
    return round_trip(voice(1, 1000), torch.hamming_window(128), 128, 48, length=1200)


@case
def round_trip_complex128() -> Case:
    """float64 audio and a complex128 spectrum, n_fft 400."""
    return round_trip(voice(1, 1600).double(), torch.hann_window(400, dtype=torch.float64), 400, 100)


@case
def round_trip_complex_signal() -> Case:
    """A complex (I/Q) signal: unfold, the FFTs and index_put all work on complex64."""

    def forward(x: Tensor, window: Tensor) -> tuple[Tensor, Tensor]:
        spectrum = stft(x, window, 24, pad_mode="constant")
        return spectrum, istft(spectrum, window, 24, onesided=False, return_complex=True)

    return Case(Net(forward, window=torch.hann_window(96)), [(noise(1, 480),)])


@case
def stft_pad_modes_and_windows() -> Case:
    """Each pad mode, with Hann, Hamming and Blackman windows that the graph computes itself."""

    def forward(x: Tensor) -> list[Tensor]:
        windows = {"constant": torch.hann_window, "replicate": torch.hamming_window, "circular": torch.blackman_window}
        return [stft(x, make(120, dtype=x.dtype), 50, pad_mode=mode) for mode, make in windows.items()]

    return Case(Net(forward), [(voice(2, 600),)])


@case
def istft_of_any_spectrum() -> Case:
    """A spectrum that no signal has, as a network predicts: the imaginary parts at DC and Nyquist are ignored."""
    return Case(Net(lambda z, window: istft(z, window, 80), window=torch.hann_window(320)), [(noise(1, 161, 12),)])


@case
def overlap_add_by_hand() -> Case:
    """Frames by unfold, summed again by index_put with repeated int32 indices, by index_add and by fold."""

    def forward(x: Tensor, window: Tensor) -> tuple[Tensor, ...]:
        frames = x.unfold(-1, 32, 8) * window
        places = torch.arange(128, dtype=torch.int32).unfold(0, 32, 8)
        put = torch.zeros_like(x[0]).index_put((places,), frames[0], accumulate=True)
        added = torch.zeros_like(x).index_add(1, places.flatten().long(), frames.flatten(1))
        return put, added, F.fold(frames.transpose(1, 2), (1, 128), (1, 32), stride=(1, 8))

    return Case(Net(forward, window=torch.hann_window(32)), [(voice(2, 128),)])


# Speech front ends.


@case.also_xnnpack
def speechbrain_fbank() -> Case:
    """SpeechBrain-style filter banks: n_fft 400, hop 160, 60 mels built in the graph, decibels with an 80 dB floor."""

    def forward(wav: Tensor, window: Tensor, centres: Tensor, bands: Tensor, frequencies: Tensor) -> Tensor:
        parts = torch.view_as_real(stft(wav, window, 160, pad_mode="constant")).transpose(2, 1)
        power = parts.pow(2).sum(-1).pow(1)
        slope = (frequencies - centres.repeat(201, 1).transpose(0, 1)) / bands.repeat(201, 1).transpose(0, 1)
        filters = torch.maximum(torch.zeros(1), torch.minimum(slope + 1.0, -slope + 1.0)).transpose(0, 1)
        decibels = 10 * torch.log10(torch.matmul(power, filters).clamp(min=1e-10)) - 0.0
        return torch.maximum(decibels, (decibels.amax(dim=(-2, -1)) - 80.0).view(-1, 1, 1))

    edges = mel_edges(60)
    net = Net(
        forward,
        window=torch.hamming_window(400),
        centres=edges[1:-1].clone(),
        bands=edges.diff()[:-1].clone(),
        frequencies=torch.linspace(0, 8000, 201).repeat(60, 1),
    )
    return Case(net, [(voice(1, 7952),), (F.pad(voice(1, 4000), (0, 3952)),), (torch.zeros(1, 7952),)])


def whisper_features(audio: Tensor, window: Tensor, filters: Tensor) -> Tensor:
    power = stft(audio, window, 160)[..., :-1].abs() ** 2
    level = (filters @ power).clamp(min=1e-10).log10()
    return (torch.maximum(level, level.max() - 8) + 4) / 4


@case.also_xnnpack
def whisper_log_mel() -> Case:
    """Whisper's 80 log-mel features, on speech followed by silence."""
    net = Net(whisper_features, window=torch.hann_window(400), filters=mel_filters(400, 80))
    return Case(net, [(F.pad(voice(1, 6000), (0, 2000)),)])


@case.also_xnnpack
def mfcc() -> Case:
    """13 cepstral coefficients from 40 mels, with deltas by a depthwise convolution."""

    def forward(audio: Tensor, window: Tensor, filters: Tensor, dct: Tensor, ramp: Tensor) -> Tensor:
        cepstra = dct @ torch.log(filters @ stft(audio, window, 160).abs().square() + 1e-6)
        return torch.cat([cepstra, F.conv1d(F.pad(cepstra, (2, 2), "replicate"), ramp, groups=13)], 1)

    dct = torch.cos(math.pi / 40 * torch.arange(13)[:, None] * (torch.arange(40) + 0.5)) * math.sqrt(2 / 40)
    ramp = torch.linspace(-0.2, 0.2, 5).repeat(13, 1, 1)
    net = Net(forward, window=torch.hann_window(512), filters=mel_filters(512, 40), dct=dct, ramp=ramp)
    return Case(net, [(voice(2, 4000),)])


@case.also_xnnpack
def kaldi_fbank() -> Case:
    """Kaldi-style filter banks from int16 samples: strided frames, DC removal, pre-emphasis and a Povey window."""

    def forward(pcm: Tensor, window: Tensor, filters: Tensor) -> Tensor:
        frames = pcm.to(window.dtype).as_strided((1 + (len(pcm) - 400) // 160, 400), (160, 1))
        frames = frames - frames.mean(1, keepdim=True)
        frames = frames - 0.97 * F.pad(frames[None], (1, 0), "replicate")[0, :, :-1]
        power = torch.fft.rfft(frames * window, n=512).abs().pow(2)
        return (power @ filters.T).clamp(min=torch.finfo(torch.float32).eps).log()

    net = Net(forward, window=torch.hann_window(400, periodic=False) ** 0.85, filters=mel_filters(512, 23))
    return Case(net, [((voice(4000) * 32767).to(torch.int16),)])


@case.also_xnnpack
def resample_by_convolution() -> Case:
    """48 kHz to 32 kHz with two phases of a windowed sinc, then up by two with a transposed convolution."""

    def forward(audio: Tensor, phases: Tensor, smoother: Tensor) -> tuple[Tensor, Tensor]:
        down = F.conv1d(F.pad(audio[:, None], (12, 14)), phases, stride=3).transpose(1, 2).flatten(1)
        return down, F.conv_transpose1d(down[:, None], smoother, stride=2, padding=12)

    offsets = torch.arange(-12, 15) - torch.tensor([[0.0], [1.5]])
    phases = 0.66 * torch.sinc(0.66 * offsets) * torch.cos(offsets * math.pi / 28) ** 2
    # A copy, not a slice in the graph: XNNPACK lowering gives the slice of a 1-D convolution's weight the wrong rank.
    return Case(Net(forward, phases=phases[:, None], smoother=phases[:1, None].clone()), [(voice(2, 1500),)])


# Networks.


class DualPath(nn.Module):
    """Bidirectional LSTMs along frequency and then along time, on [1, channels, frequency, time]."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.GroupNorm(1, channels) for _ in range(2))
        self.lstms = nn.ModuleList(nn.LSTM(channels, 6, batch_first=True, bidirectional=True) for _ in range(2))
        self.outs = nn.ModuleList(nn.Linear(12, channels) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        for norm, lstm, out in zip(self.norms, self.lstms, self.outs, strict=True):
            x = (x + out(lstm(norm(x)[0].permute(2, 1, 0))[0]).permute(2, 1, 0)).transpose(2, 3)
        return x


@case.also_xnnpack
def scnet() -> Case:
    """An SCNet-like separator of stereo audio into two sources: STFT, convolutions, bidirectional LSTMs, rfft and
    irfft along time, a transposed convolution, view_as_complex and one batched ISTFT."""

    def forward(mix: Tensor, encoder: nn.Module, paths: nn.Module, mixer: nn.Module, decoder: nn.Module) -> Tensor:
        spectrum = torch.stft(mix.flatten(0, 1), 32, 8, normalized=True, return_complex=True)
        x = torch.view_as_real(spectrum).permute(0, 3, 1, 2).reshape(1, 4, 17, 6)
        mean, deviation = x.mean(), x.std()
        skip = encoder((x - mean) / (deviation + 1e-5))
        rates = torch.fft.rfft(paths(skip), dim=3, norm="ortho")
        real, imaginary = mixer(torch.cat([rates.real, rates.imag], 1)).chunk(2, 1)
        x = decoder(torch.fft.irfft(torch.complex(real, imaginary), dim=3, norm="ortho") + skip) * deviation + mean
        sources = torch.view_as_complex(x.reshape(4, 2, 17, 6).permute(0, 2, 3, 1).contiguous())
        return torch.istft(sources, 32, 8, normalized=True).reshape(1, 2, 2, -1)

    encoder = nn.Sequential(
        nn.Conv2d(4, 8, (5, 1), (4, 1), (2, 0)), nn.GELU(), nn.Conv2d(8, 16, 3, padding=1), nn.GLU(1)
    )
    decoder = nn.ConvTranspose2d(8, 8, (5, 1), (4, 1), (2, 0))
    net = Net(forward, encoder=encoder, paths=DualPath(8), mixer=nn.Conv2d(16, 16, 1), decoder=decoder)
    return Case(net, [(voice(1, 2, 40),)])


@case.also_xnnpack
def complex_ratio_mask() -> Case:
    """Speech enhancement: convolutions predict a bounded complex mask that multiplies the spectrum."""

    def forward(noisy: Tensor, window: Tensor, layers: nn.Module) -> Tensor:
        spectrum = stft(noisy, window, 128)
        compressed = spectrum * (spectrum.abs() + 1e-3) ** -0.5
        mask = layers(torch.stack([compressed.real, compressed.imag], 1))
        return istft(spectrum * torch.complex(mask[:, 0], mask[:, 1]), window, 128, length=noisy.shape[-1])

    layers = nn.Sequential(nn.Conv2d(2, 8, 3, padding=1), nn.PReLU(8), nn.Conv2d(8, 2, 3, padding=1), nn.Tanh())
    return Case(Net(forward, window=torch.hann_window(256).sqrt(), layers=layers), [(voice(1, 2000),)])


@case.also_xnnpack
def vocos_head() -> Case:
    """A Vocos-style head: a linear layer gives log magnitude and phase, then polar and ISTFT."""

    def forward(mels: Tensor, window: Tensor, backbone: nn.Module, head: nn.Module) -> Tensor:
        level, phase = head(backbone(mels).transpose(1, 2)).transpose(1, 2).chunk(2, 1)
        return istft(torch.polar(level.exp().clamp(max=100), 8 * phase), window, 64)

    backbone = nn.Sequential(nn.Conv1d(20, 32, 7, padding=3), nn.GELU())
    head = nn.Sequential(nn.LayerNorm(32), nn.Linear(32, 258))
    return Case(Net(forward, window=torch.hann_window(256), backbone=backbone, head=head), [(torch.randn(1, 20, 16),)])


@case
def phase_vocoder() -> Case:
    """Time stretching: angle, wrapped phase steps, cumsum and polar, from and to a complex tensor."""

    def forward(spectrum: Tensor, advance: Tensor) -> Tensor:
        times = torch.arange(0, 11, 0.75, dtype=advance.dtype)
        before, after = spectrum.index_select(-1, times.long()), spectrum.index_select(-1, times.long() + 1)
        step = after.angle() - before.angle() - advance
        step = step - 2 * math.pi * torch.round(step / (2 * math.pi)) + advance
        return torch.polar(torch.lerp(before.abs(), after.abs(), times % 1), step.cumsum(-1))

    return Case(Net(forward, advance=torch.linspace(0, 4 * math.pi, 17)[:, None]), [(noise(1, 17, 12),)])


@case
def griffin_lim() -> Case:
    """Three Griffin-Lim iterations with momentum, from a given first phase."""

    def forward(magnitude: Tensor, phase: Tensor, window: Tensor) -> Tensor:
        direction = torch.polar(torch.ones_like(phase), phase)
        previous = torch.zeros_like(direction)
        for _ in range(3):
            rebuilt = stft(istft(magnitude * direction, window, 32), window, 32)
            direction, previous = rebuilt - 0.5 * previous, rebuilt
            direction = direction / (direction.abs() + 1e-3)
        return istft(magnitude * direction, window, 32)

    window = torch.hann_window(128)
    magnitude = stft(voice(1, 640), window, 32).abs().contiguous()
    return Case(Net(forward, window=window), [(magnitude, 2 * math.pi * torch.rand(magnitude.shape))])


@case
def fft_convolution() -> Case:
    """Reverberation by FFTs of length 2299 (11 * 11 * 19), which is the full convolution's length."""

    def forward(audio: Tensor, response: Tensor) -> Tensor:
        return torch.fft.irfft(torch.fft.rfft(audio, 2299) * torch.fft.rfft(response, 2299), 2299)

    return Case(Net(forward, response=torch.randn(300) * torch.logspace(-1, -3, 300)), [(voice(2, 2000),)])


@case
def gcc_phat() -> Case:
    """The delay between two microphones: conj, sgn, irfft, fftshift and argmax."""

    def forward(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
        cross = torch.fft.rfft(first) * torch.fft.rfft(second).conj()
        lags = torch.fft.fftshift(torch.fft.irfft(cross.sgn()), dim=-1)
        return lags, lags.argmax(-1) - 256

    source = voice(1, 519)
    return Case(Net(forward), [(source[:, :512].clone(), source[:, 7:].clone())])


@case
def beamformer() -> Case:
    """Masked spatial covariances of four microphones and the beam that they steer: complex einsum with conj."""

    def forward(spectra: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        covariance = torch.einsum("cft,dft->fcd", spectra * mask, spectra.conj()) / mask.sum(-1)[:, None, None]
        weights = covariance[..., 0] / covariance.diagonal(dim1=1, dim2=2).sum(-1, keepdim=True)
        return covariance, torch.einsum("fc,cft->ft", weights.conj(), spectra)

    return Case(Net(forward), [(noise(4, 9, 20), torch.rand(9, 20))])


@case.also_xnnpack
def fnet_block() -> Case:
    """FNet's token mixing: the real part of a 2-D FFT, then a feed-forward layer."""

    def forward(x: Tensor, norm: nn.Module, layers: nn.Module) -> Tensor:
        x = norm(x + torch.fft.fft2(x).real)
        return x + layers(x)

    layers = nn.Sequential(nn.Linear(24, 48), nn.GELU(), nn.Linear(48, 24))
    return Case(Net(forward, norm=nn.LayerNorm(24), layers=layers), [(torch.randn(2, 14, 24),)])


@case.also_xnnpack
def fourier_neural_operator() -> Case:
    """rfft2, an einsum with complex weights on the lowest modes, assignment into a complex tensor and irfft2."""

    def forward(x: Tensor, low: Tensor, high: Tensor, bypass: nn.Module) -> Tensor:
        modes = torch.fft.rfft2(x)
        kept = torch.zeros_like(modes)
        kept[:, :, :4, :4] = torch.einsum("bixy,ioxy->boxy", modes[:, :, :4, :4], low)
        kept[:, :, -4:, :4] = torch.einsum("bixy,ioxy->boxy", modes[:, :, -4:, :4], high)
        return F.gelu(torch.fft.irfft2(kept, s=x.shape[-2:]) + bypass(x))

    net = Net(
        forward, low=nn.Parameter(noise(3, 3, 4, 4)), high=nn.Parameter(noise(3, 3, 4, 4)), bypass=nn.Conv2d(3, 3, 1)
    )
    return Case(net, [(torch.randn(2, 3, 12, 15),)])


@case.also_xnnpack
def rope_by_complex_multiply() -> Case:
    """Rotary position embedding: rows of a complex table, picked by position, multiply pairs of features."""

    def forward(x: Tensor, positions: Tensor, table: Tensor, query: nn.Module) -> Tensor:
        pairs = torch.view_as_complex(query(x).reshape(1, 5, 2, 8, 2))
        return torch.view_as_real(pairs * table[positions][:, None]).flatten(3)

    angles = torch.outer(torch.arange(64.0), 10000 ** -(torch.arange(8) / 8))
    net = Net(forward, table=torch.polar(torch.ones(64, 8), angles), query=nn.Linear(32, 32))
    return Case(net, [(torch.randn(1, 5, 32), start + torch.arange(5)) for start in (0, 59)])


# Complex inputs, outputs and constants.


def complex_arithmetic(dtype: torch.dtype) -> Case:
    def forward(a: Tensor, b: Tensor, constant: Tensor) -> tuple[Tensor, ...]:
        return a + constant, a - b, a * b, a / b, -a, a.exp(), a.log(), a.sqrt(), a**2, a @ b.T, a.sum(0), a.mean(1)

    return Case(Net(forward, constant=noise(5, dtype=dtype)), [(noise(3, 5, dtype=dtype), noise(3, 5, dtype=dtype))])


@case
def complex64_arithmetic() -> Case:
    """Arithmetic, functions, mm and reductions on complex64 inputs and a complex64 constant."""
    return complex_arithmetic(torch.complex64)


@case
def complex128_arithmetic() -> Case:
    """Arithmetic, functions, mm and reductions on complex128 inputs and a complex128 constant."""
    return complex_arithmetic(torch.complex128)


@case
def complex_edge_values() -> Case:
    """abs, angle, sgn and division at zero, on both sides of the branch cut, and where squaring would overflow."""
    real = torch.tensor([0.0, -0.0, -1.0, -1.0, 0.0, 3e25, 3e-30, -3.0])
    imaginary = torch.tensor([0.0, 0.0, 0.0, -0.0, -2.0, 4e25, 4e-30, 4.0])

    def forward(z: Tensor) -> tuple[Tensor, ...]:
        return z[2:].abs().log(), z.angle(), z[:6].sgn(), z[2:] / z[2:]

    return Case(Net(forward), [(torch.complex(real, imaginary),)])


@case
def fft_norms_and_axes() -> Case:
    """Each normalization on a leading axis, a 3-D transform, Hermitian transforms, and lengths 1 and 2."""

    def forward(z: Tensor, x: Tensor) -> list[Tensor]:
        outputs = [torch.fft.fft(z, dim=0, norm=norm) for norm in ("backward", "ortho", "forward")]
        outputs += [torch.fft.ifftn(z), torch.fft.hfft(z), torch.fft.ihfft(x).resolve_conj()]
        return [*outputs, torch.fft.rfft(x, n=1), torch.fft.irfft(z, n=2), torch.fft.irfft(z, n=9, dim=1)]

    return Case(Net(forward), [(noise(6, 5, 7), torch.randn(3, 10))])


# Dynamic lengths and streaming.


@case.also_xnnpack
def dynamic_log_mel() -> Case:
    """Whisper's features on 800 to 8000 samples. A call with 8001 is refused, and the next one works."""
    net = Net(whisper_features, window=torch.hann_window(400), filters=mel_filters(400, 40))
    calls = [(voice(1, samples),) for samples in (4000, 800, 8000, 1237, 8001, 1600)]
    return Case(net, calls, dynamic=({1: Dim.DYNAMIC(min=800, max=8000)},), refused=[4])


@case
def dynamic_round_trip() -> Case:
    """STFT, a fixed filter and ISTFT back to the input's length, on 512 to 4096 samples; 5000 is refused."""

    def forward(audio: Tensor, window: Tensor, gains: Tensor) -> Tensor:
        # length= would fix the size at export, so pad by a hop and cut instead.
        return istft(stft(F.pad(audio, (0, 64)), window, 64) * gains, window, 64)[:, : audio.shape[-1]]

    net = Net(forward, window=torch.hann_window(256), gains=torch.rand(129, 1))
    calls = [(voice(1, samples),) for samples in (2000, 4096, 512, 777, 5000, 1024)]
    return Case(net, calls, dynamic=({1: Dim.DYNAMIC(min=512, max=4096)},), refused=[4])


@case
def dynamic_fft_length() -> Case:
    """The transform's own length changes from call to call: even, prime, a power of two, and over the bound."""
    calls = [(noise(2, length),) for length in (100, 97, 256, 9, 257, 100)]
    net = Net(lambda z: (torch.fft.fft(z), torch.fft.rfft(z.real)))
    return Case(net, calls, dynamic=({1: Dim.DYNAMIC(min=4, max=256)},), refused=[4])


@case.also_xnnpack
def streaming_stft() -> Case:
    """One hop for each call: the input history, a noise estimate and the overlap-add tail persist in buffers."""

    def forward(hop: Tensor, window: Tensor, history: Tensor, floor: Tensor, tail: Tensor, gate: nn.Module) -> Tensor:
        frame = torch.cat([history, hop], -1)
        history.copy_(frame[:, 64:])
        spectrum = torch.fft.rfft(frame * window)
        floor.copy_(0.9 * floor + 0.1 * spectrum.abs())
        summed = torch.fft.irfft(spectrum * gate(floor).sigmoid()) * window + F.pad(tail, (0, 64))
        tail.copy_(summed[:, 64:])
        return summed[:, :64]

    net = Net(
        forward,
        window=torch.hann_window(256).sqrt(),
        history=torch.zeros(1, 192),
        floor=torch.ones(1, 129),
        tail=torch.zeros(1, 192),
        gate=nn.Linear(129, 129),
    )
    return Case(net, [(hop.clone(),) for hop in voice(1, 512).split(64, -1)], state=["history", "floor", "tail"])


if __name__ == "__main__":
    sys.exit(main(case, __doc__))

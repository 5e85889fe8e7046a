#!/usr/bin/env python3
"""Trains and exports the example's speech denoiser, and writes its sample and PyTorch's result beside it.

Needs PyTorch, ExecuTorch, SciPy and the espeak-ng program. Training takes well under a minute on one core.
"""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from scipy import signal
from scipy.io import wavfile
from torch import Tensor, nn

RATE = 16000
FRAME, HOP = 512, 256
LONGEST = 60 * RATE
STEPS, BATCH, CLIP = 600, 8, 3 * RATE // 2

TRAINING_VOICES = ["en+m1", "en+m3", "en-us+m4", "en-us+m7", "en+f1", "en-us+f2", "en+f4", "en-us+f5"]
TRAINING_TEXT = (
    "Seven yellow boats drifted past the harbour wall. Would you measure the flour, and fetch a jug of milk? "
    "Thick fog hid the mountain until noon. She changed the strings, then played a cheerful waltz."
)
# Neither this voice nor these words are trained on.
SAMPLE_VOICE, SAMPLE_TEXT = "en-us+f3", "A small flame can light a very large room."


class Denoiser(nn.Module):
    """Scales each bin of the STFT by a gain that a few convolutions over time predict. Takes [batch, samples]."""

    window: Tensor

    def __init__(self, width: int = 56) -> None:
        super().__init__()
        bins = FRAME // 2 + 1
        self.register_buffer("window", torch.hann_window(FRAME))
        self.gains = nn.Sequential(
            nn.Conv1d(bins, width, 1),
            nn.ReLU(),
            nn.Conv1d(width, width, 5, padding=2),
            nn.ReLU(),
            nn.Conv1d(width, width, 5, padding=4, dilation=2),
            nn.ReLU(),
            nn.Conv1d(width, bins, 1),
            nn.Sigmoid(),
        )

    def forward(self, audio: Tensor) -> Tensor:
        # istft(length=...) would fix the length at export, so pad by a hop here and cut at the end.
        spectrum = torch.stft(nn.functional.pad(audio, (0, HOP)), FRAME, HOP, window=self.window, return_complex=True)
        level = (spectrum.abs() + 1e-3).log()
        # Each bin's mean level stands for the steady noise, and removing it makes loudness irrelevant.
        gains = self.gains(level - level.mean(-1, keepdim=True))
        return torch.istft(spectrum * gains, FRAME, HOP, window=self.window)[:, : audio.shape[-1]]


def speak(voice: str, text: str) -> Tensor:
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        subprocess.run(["espeak-ng", "-v", voice, "-w", file.name, text], check=True)
        rate, samples = wavfile.read(file.name)
    speech = torch.from_numpy(signal.resample_poly(samples.astype("float32"), RATE, rate))
    return 0.08 * speech / speech.std()


def noise(batch: int, samples: int, decibels_below_speech: Tensor) -> Tensor:
    """Noise of a random colour between white and brown."""
    slope = torch.rand(batch, 1)
    spectrum = torch.fft.rfft(torch.randn(batch, samples))
    coloured = torch.fft.irfft(spectrum * torch.linspace(1, 40, spectrum.shape[-1]) ** -slope, samples)
    return coloured / coloured.std(-1, keepdim=True) * 0.08 * 10 ** (-decibels_below_speech / 20)


def signal_to_noise(audio: Tensor, clean: Tensor) -> Tensor:
    return 10 * torch.log10(clean.square().sum() / (audio - clean).square().sum())


def train() -> Denoiser:
    speech = torch.cat([speak(voice, TRAINING_TEXT) for voice in TRAINING_VOICES]).unfold(0, CLIP, 100)
    model = Denoiser()
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=STEPS)
    for _ in range(STEPS):
        clean = speech[torch.randint(len(speech), (BATCH,))]
        loss = -signal_to_noise(model(clean + noise(BATCH, CLIP, 20 * torch.rand(BATCH, 1) - 5)), clean)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return model.eval().requires_grad_(False)


def export(model: Denoiser, example: Tensor) -> bytes:
    length = torch.export.Dim.DYNAMIC(min=2 * FRAME, max=LONGEST)
    program = torch.export.export(model, (example,), dynamic_shapes=({1: length},))
    # The exporter's validity check refuses complex tensors, which Wick runs.
    unchecked = EdgeCompileConfig(_check_ir_validity=False)
    edge = to_edge_transform_and_lower(
        program, partitioner=[XnnpackPartitioner()], constant_methods={"sample_rate": RATE}, compile_config=unchecked
    )
    return edge.to_executorch().buffer


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = train()

    clean = speak(SAMPLE_VOICE, SAMPLE_TEXT)[None]
    pcm = ((clean + noise(1, clean.shape[-1], torch.tensor(3.0))) * 32768).round().clamp(-32768, 32767).short()
    noisy = pcm / 32768
    denoised = model(noisy)
    print(f"signal to noise: {signal_to_noise(noisy, clean):.1f} dB -> {signal_to_noise(denoised, clean):.1f} dB")

    folder = Path(__file__).parent
    wavfile.write(folder / "noisy.wav", RATE, pcm[0].numpy())
    wavfile.write(folder / "denoised_by_pytorch.wav", RATE, denoised[0].numpy())
    (folder / "denoiser.pte").write_bytes(export(model, noisy))


if __name__ == "__main__":
    main()

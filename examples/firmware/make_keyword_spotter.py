#!/usr/bin/env python3
"""Trains and exports the example's keyword spotter, and writes its sample beside it.

It is a demonstration: all its speech is synthetic. Needs the wick package with its exporter, SciPy and the espeak-ng
program. Training takes about a minute on one core.
"""

from __future__ import annotations

import random
import subprocess
import tempfile
from pathlib import Path

import torch
from scipy import signal
from scipy.io import wavfile
from torch import Tensor, nn

import wick

RATE = 16000
FRAME, HOP, MELS, FRAMES = 512, 320, 24, 48
HEARD = (FRAMES - 1) * HOP + FRAME  # The samples that the ring stands for.
STEPS, BATCH = 1200, 32

KEYWORDS = ["yes", "no", "left", "right", "stop"]  # Classes 1 to 5, as in keyword_spotter.c. Class 0 is anything else.
OTHER_WORDS = (
    "one two three four five six seven eight nine zero up down on off go house bird happy tree bed cat dog water "
    "later yellow next rain start less light open music thank paper"
)
VARIANTS = ["m1", "m2", "m3", "m4", "m7", "f1", "f2", "f4", "f5"]
TRAINING_VOICES = [f"{accent}+{variant}" for accent in ("en", "en-us") for variant in VARIANTS]
# Neither these voices nor "table" are trained on.
TEST_VOICES = ["en-us+f3", "en+f3", "en-us+m5", "en+m6"]
SAMPLE_WORDS = ["left", "table", "yes", "stop", "no", "right"]


def mel_filters() -> Tensor:
    """Triangles from 60 to 7600 Hz, as [bins, MELS]."""

    def mel(hertz: Tensor) -> Tensor:
        return torch.log1p(hertz / 700)

    peaks = torch.linspace(*mel(torch.tensor([60.0, 7600.0])).tolist(), MELS + 2)
    distances = mel(torch.fft.rfftfreq(FRAME, 1 / RATE))[:, None] - peaks[1:-1]
    return (1 - distances.abs() / (peaks[1] - peaks[0])).clamp(min=0)


def convolution(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> list[nn.Module]:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return [layer, nn.BatchNorm2d(outputs), nn.ReLU()]


def separable(inputs: int, outputs: int, stride: int = 1) -> list[nn.Module]:
    return convolution(inputs, inputs, 3, stride, groups=inputs) + convolution(inputs, outputs, 1)


class KeywordSpotter(nn.Module):
    window: Tensor
    filters: Tensor
    overlap: Tensor
    ring: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("window", torch.hann_window(FRAME))
        self.register_buffer("filters", mel_filters())
        self.register_buffer("overlap", torch.zeros(FRAME - HOP))
        self.register_buffer("ring", torch.zeros(FRAMES, MELS))
        self.network = nn.Sequential(
            *convolution(1, 32, 5, stride=2),
            *separable(32, 32),
            *separable(32, 64, stride=2),
            *separable(64, 64),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(64, 1 + len(KEYWORDS)),
        )

    def features(self, frames: Tensor) -> Tensor:
        """From [..., FRAME] to [..., MELS]. Silence gives zeros, as the ring has at first."""
        parts = torch.view_as_real(torch.fft.rfft(frames * self.window))
        squares = parts * parts
        return torch.log1p((squares[..., 0] + squares[..., 1]) @ self.filters)

    def listen(self, hop: Tensor) -> Tensor:
        """Takes the next HOP samples. Their features push the oldest out of the ring."""
        frame = torch.cat([self.overlap, hop])
        newest = self.features(frame[None])
        self.overlap.copy_(frame[HOP:])
        self.ring.copy_(torch.cat([self.ring[1:], newest]))
        return newest

    def classify(self) -> Tensor:
        """The probability of each class."""
        return self.network(self.ring.view(1, 1, FRAMES, MELS)).softmax(-1)


def speak(voice: str, word: str) -> Tensor:
    """At a random speed and pitch, and without the silence around it."""
    manner = ["-s", str(random.randint(140, 200)), "-p", str(random.randint(30, 70))]
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        subprocess.run(["espeak-ng", "-v", voice, *manner, "-w", file.name, word], check=True)
        rate, samples = wavfile.read(file.name)
    speech = torch.from_numpy(signal.resample_poly(samples.astype("float32"), RATE, rate))
    speech /= speech.abs().max()
    loud = (speech.abs() > 0.02).nonzero()
    return speech[loud[0] : loud[-1]][: HEARD - HOP]


def record(voices: list[str], takes: int) -> list[tuple[Tensor, int]]:
    """Each keyword `takes` times in each voice, and as many other words, with their classes."""
    said = [
        (voice, word)
        for voice in voices * takes
        for word in KEYWORDS + random.sample(OTHER_WORDS.split(), len(KEYWORDS))
    ]
    return [(speak(voice, word), KEYWORDS.index(word) + 1 if word in KEYWORDS else 0) for voice, word in said]


def in_noise(speech: Tensor, whole: bool = True) -> Tensor:
    """HEARD samples that hold all of `speech`, or at most half of it at one end."""
    length = len(speech)
    start = random.randint(0, HEARD - length)
    if not whole:
        kept = random.randint(0, length // 2)
        start = random.choice([kept - length, HEARD - kept])
    placed = nn.functional.pad(speech, (HEARD, HEARD))[HEARD - start :][:HEARD]
    return placed * random.uniform(0.1, 0.9) + (torch.rand(HEARD) - 0.5) * 10 ** random.uniform(-3, -1.2)


def train(recordings: list[tuple[Tensor, int]]) -> KeywordSpotter:
    model = KeywordSpotter().to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=STEPS)
    for _ in range(STEPS):
        drawn = [(speech, label, random.random() < 0.8) for speech, label in random.choices(recordings, k=BATCH)]
        audio = torch.stack([in_noise(speech, whole) for speech, _, whole in drawn])
        labels = torch.tensor([label if whole else 0 for _, label, whole in drawn])
        loss = nn.functional.cross_entropy(model.network(model.features(audio.unfold(1, FRAME, HOP))[:, None]), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return model.to(memory_format=torch.contiguous_format).eval().requires_grad_(False)


def calls_for(speech: Tensor) -> list[tuple[str, tuple[Tensor, ...]]]:
    """Streams a word, and then classifies it."""
    return [*(("listen", (hop,)) for hop in in_noise(speech).unfold(0, HOP, HOP).clone()), ("classify", ())]


def main() -> None:
    random.seed(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    folder = Path(__file__).parent
    recordings = record(TRAINING_VOICES, takes=2)
    model = train(recordings)

    report = wick.export(
        model,
        {"listen": (0.1 * torch.randn(HOP),), "classify": ()},
        folder / "keywords.pte",
        quantize="int8",
        calibration=[call for speech, _ in random.sample(recordings, 40) for call in calls_for(speech)],
        target="microcontroller",
    )
    print(report)

    program = wick.load(report.path)
    tests = record(TEST_VOICES, takes=3)
    right = 0
    for speech, label in tests:
        *_, probabilities = [program.run(method, *inputs) for method, inputs in calls_for(speech)]
        right += int(probabilities[0].argmax()) == label
    print(f"the exported file gets {right} of {len(tests)} words right, in voices that it has not heard")

    pause = torch.zeros(RATE * 3 // 5)
    sample = torch.cat([part for word in SAMPLE_WORDS for part in (0.5 * speak(TEST_VOICES[0], word), pause)])
    wavfile.write(folder / "words.wav", RATE, ((sample + 0.003 * torch.randn_like(sample)) * 32767).short().numpy())


if __name__ == "__main__":
    main()

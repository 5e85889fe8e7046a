"""Seeded English sentences, spoken by a Piper voice, and the word error rate of their transcription."""

from __future__ import annotations

import random
import re
import wave
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import piper
from huggingface_hub import hf_hub_download
from scipy.signal import resample_poly

RATE = 16_000
_VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
_PARTS = (
    "The old captain|My younger sister|A tired student|Our new doctor|The farmer|Every visitor|His uncle|The engineer|"
    "A quiet woman|The driver|Her teacher|The baker|A local artist|The night guard|Their lawyer|The pilot",
    "found|painted|carried|ordered|repaired|forgot|borrowed|examined|described|dropped|bought|cleaned|hid|sold|opened",
    "a wooden box|the broken clock|some fresh bread|a heavy blanket|the yellow bicycle|an empty bottle|the silver key|"
    "a small engine|the kitchen table|a leather jacket|the missing letter|an expensive camera|the garden gate",
    "before breakfast|near the station|during the storm|without any help|behind the library|last winter|by mistake|"
    "after the meeting|on the way home|in the morning|beside the river|for the children|at the market|once again",
)


def spoken(seed: int) -> Iterator[tuple[str, np.ndarray]]:
    """Without end. Each has a short pause after it."""
    hf_hub_download(_VOICE[0], _VOICE[1] + ".json")
    voice, draw = piper.PiperVoice.load(hf_hub_download(*_VOICE)), random.Random(seed)
    without_noise = piper.SynthesisConfig(noise_scale=0, noise_w_scale=0)
    while True:
        text = " ".join(draw.choice(part.split("|")) for part in _PARTS) + "."
        samples = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text, without_noise)])
        yield text, np.pad(resample_poly(samples, RATE, voice.config.sample_rate) / 2, (0, RATE // 4))


def record(path: Path, sentences: list[tuple[str, np.ndarray]], seconds: int | None = None) -> None:
    """With `seconds`, as many as fit, and then silence. The text goes beside it."""
    if seconds is not None:
        ends = np.cumsum([len(samples) for _, samples in sentences])
        sentences = sentences[: int(np.searchsorted(ends, seconds * RATE))]
    samples = np.concatenate([samples for _, samples in sentences])
    samples = np.pad(samples, (0, seconds * RATE - len(samples) if seconds else 0))
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
    path.with_suffix(".txt").write_text(" ".join(text for text, _ in sentences))


def word_error_rate(recording: Path, heard: str) -> float:
    """In percent: the fewest words to change, add or drop, over those that were spoken."""
    said, written = (re.findall(r"[\w']+", text.lower()) for text in (recording.with_suffix(".txt").read_text(), heard))
    steps, words = np.arange(len(written) + 1), np.array(written, dtype=str)
    row = steps
    for word in said:
        row = np.r_[row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (words != word))]
        row = np.minimum.accumulate(row - steps) + steps
    return 100 * float(row[-1]) / len(said)

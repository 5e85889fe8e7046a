"""Reads and writes 16-bit WAV files as mono float32 at 16 kHz, which is what the example models take."""

import wave

import numpy as np

RATE = 16000


def read(path: str) -> np.ndarray:
    with wave.open(path) as file:
        if file.getsampwidth() != 2:
            raise SystemExit(f"{path} does not hold 16-bit samples")
        frames = np.frombuffer(file.readframes(file.getnframes()), "<i2").reshape(-1, file.getnchannels())
        samples, rate = frames.mean(1) / 32768, file.getframerate()
    if len(samples) == 0:
        raise SystemExit(f"{path} is empty")
    if rate != RATE:
        count = round(len(samples) * RATE / rate)
        samples = np.fft.irfft(np.fft.rfft(samples), count) * count / len(samples)
    return samples.astype(np.float32)


def write(path: str, samples: np.ndarray) -> None:
    with wave.open(path, "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(RATE)
        file.writeframes((samples * 32768).round().clip(-32768, 32767).astype("<i2").tobytes())

"""Transcribes a 16 kHz WAV file with CTranslate2, as faster-whisper does. Usage: FOLDER RECORDING

Prints the seconds from loading the model to the last word, which leave out Python's start and imports, and the text.
"""

import sys
import time
import wave
from pathlib import Path

import numpy as np

sys.modules["torch"] = sys.modules["transformers"] = None  # type: ignore[assignment]  # Only its converters use them.
import ctranslate2  # noqa: E402
import tokenizers  # noqa: E402

FRAMES = 3000


def log_mel(recording: str, filters: np.ndarray) -> np.ndarray:
    with wave.open(recording) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / np.float32(32768)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, 200, "reflect"), 400)[:-1:160]
    power = np.abs(np.fft.rfft(frames * np.hanning(401)[:-1].astype(np.float32))) ** 2
    logs = np.log10(np.maximum(power @ filters, 1e-10)).T
    return (np.maximum(logs, logs.max() - 8) + 4) / 4


def transcribe(folder: Path, recording: str) -> str:
    model = ctranslate2.models.Whisper(str(folder), compute_type="int8", intra_threads=2)
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    prompt = [tokenizer.token_to_id(f"<|{name}|>") for name in ("startoftranscript", "en", "transcribe")]
    first_time = tokenizer.token_to_id("<|notimestamps|>") + 1
    mel, start, words = log_mel(recording, np.load(folder / "filters.npy")), 0, []
    while (window := mel[:, start : start + FRAMES]).size:
        padded = np.pad(window, ((0, 0), (0, FRAMES - window.shape[1])), constant_values=mel.min())
        features = ctranslate2.StorageView.from_array(np.ascontiguousarray(padded[None], np.float32))
        tokens = model.generate(features, [prompt], beam_size=1)[0].sequences_ids[0]
        # A window that ends within a phrase is heard again from that phrase's start.
        pairs = [i for i in range(1, len(tokens)) if min(tokens[i - 1 : i + 1]) >= first_time]
        is_whole = not pairs or tokens[-2] < first_time <= tokens[-1]
        words += [token for token in (tokens if is_whole else tokens[: pairs[-1]]) if token < first_time]
        start += FRAMES if is_whole else 2 * (tokens[pairs[-1] - 1] - first_time)
    return tokenizer.decode(words)


if __name__ == "__main__":
    began = time.perf_counter()
    text = transcribe(Path(sys.argv[1]), sys.argv[2])
    print(time.perf_counter() - began, text)

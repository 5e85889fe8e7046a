"""Times Whisper-tiny against whisper.cpp and CTranslate2, and the chat loop against its bare model. Prints tables."""

from __future__ import annotations

import argparse
import itertools
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sentences
from llama_cpp import LlamaCpp

WHISPER, SMOL = "openai/whisper-tiny", "HuggingFaceTB/SmolLM2-135M-Instruct"
RECORDINGS = {"10 s": "short.wav", "2 min": "long.wav"}
SENTENCES = 300


class Run(NamedTuple):
    seconds: float
    mebibytes: float
    text: str


@dataclass
class Contender:
    model: Path
    command: Callable[[Path], Sequence[str | Path]]
    times_itself: bool = False

    def run(self, recording: Path) -> Run:
        start = time.perf_counter()
        # A process's own peak would count that of this one, from before its exec.
        done = subprocess.run(
            ["time", "-f", "\n%M", *self.command(recording)], capture_output=True, text=True, check=True
        )
        seconds, text = time.perf_counter() - start, re.sub(r"\[.* --> .*\]", "", done.stdout)
        if self.times_itself:
            seconds, text = float(text.split()[0]), text.partition(" ")[2]
        return Run(seconds, int(done.stderr.split()[-1]) / 1024, text)


def converted(path: Path, *arguments: str) -> Path:
    if not path.exists():
        subprocess.run([sys.executable, "-m", "wick", "convert", *arguments, path], check=True, stdout=sys.stderr)
    return path


def make_recordings(folder: Path) -> None:
    spoken = list(itertools.islice(sentences.spoken(seed=19), SENTENCES))
    sentences.record(folder / "short.wav", spoken, 10)
    sentences.record(folder / "long.wav", spoken[3:], 120)
    sentences.record(folder / "all.wav", spoken)


def make_peers_models(folder: Path, ggml: LlamaCpp) -> None:
    import ctranslate2
    import transformers
    import whisper_ggml

    tokenizer = transformers.AutoTokenizer.from_pretrained(WHISPER)
    filters = transformers.WhisperFeatureExtractor().mel_filters.astype(np.float32)
    ctranslate2.converters.TransformersConverter(WHISPER).convert(str(folder / "ct2"), quantization="int8", force=True)
    tokenizer.backend_tokenizer.save(str(folder / "ct2/tokenizer.json"))
    np.save(folder / "ct2/filters.npy", filters)
    whisper_ggml.write(
        folder / "f16.bin", transformers.AutoModelForSpeechSeq2Seq.from_pretrained(WHISPER), tokenizer, filters
    )
    quantize = ggml.command("whisper-quantize", folder / "f16.bin", folder / "q8_0.bin", "q8_0")
    subprocess.run(quantize, check=True, capture_output=True)


def wick_on(model: Path) -> Contender:
    return Contender(model, lambda audio: [sys.executable, "-m", "wick", "transcribe", model, audio, "--threads=2"])


def whisper_cpp_on(model: Path, ggml: LlamaCpp) -> Contender:
    greedy = "--beam-size", "1", "--best-of", "1"
    return Contender(model, lambda audio: ggml.command("whisper-cli", "-m", model, "-t", "2", *greedy, "-f", audio))


def compare_speed(folder: Path, ggml: LlamaCpp, rounds: int) -> None:
    script = Path(__file__).with_name("whisper_ctranslate2.py")
    contenders = {
        "Wick, int8": wick_on(converted(folder / "int8.pte", "--quantize=int8", WHISPER)),
        "whisper.cpp, q8_0": whisper_cpp_on(folder / "q8_0.bin", ggml),
        "whisper.cpp, f16": whisper_cpp_on(folder / "f16.bin", ggml),
        "CTranslate2, int8": Contender(
            folder / "ct2/model.bin", lambda audio: [sys.executable, script, folder / "ct2", audio], times_itself=True
        ),
    }
    runs: dict[tuple[str, str], list[Run]] = {}
    for _, file, name in itertools.product(range(rounds), RECORDINGS.values(), contenders):
        runs.setdefault((name, file), []).append(contenders[name].run(folder / file))
    print("| |", " | ".join(RECORDINGS), "| File | Peak memory | Word errors in 2 min |\n|---|---|---|---|---|---|")
    for name, contender in contenders.items():
        own = [runs[name, file] for file in RECORDINGS.values()]
        cells = [f"{statistics.median(run.seconds for run in each):.2f} s" for each in own]
        cells += f"{contender.model.stat().st_size / 1e6:.0f} MB", f"{max(run.mebibytes for run in own[-1]):.0f} MiB"
        print(
            f"| {name} |",
            " | ".join(cells),
            f"| {sentences.word_error_rate(folder / 'long.wav', own[-1][0].text):.1f}% |",
        )


def compare_errors(folder: Path) -> None:
    for name, *options in (["float32"], ["int8", "--quantize=int8"]):
        run = wick_on(converted(folder / f"{name}.pte", *options, WHISPER)).run(folder / "all.wav")
        rate = sentences.word_error_rate(folder / "all.wav", run.text)
        print(f"Wick, {name}: {rate:.2f}% word errors in {SENTENCES} sentences, within {run.mebibytes:.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the models and recordings")
    parser.add_argument("debian", type=Path, help="where whisper.cpp is unpacked")
    parser.add_argument("chat_loop", help="that program")
    parser.add_argument("--only", choices=("speed", "errors", "chat"))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    folder, ggml = arguments.folder, LlamaCpp(arguments.debian)
    os.environ.update(ggml.environment)
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "all.txt").exists():
        make_recordings(folder)
    if not (folder / "q8_0.bin").exists():
        make_peers_models(folder, ggml)
    if arguments.only in (None, "speed"):
        compare_speed(folder, ggml, arguments.rounds)
    if arguments.only in (None, "errors"):
        compare_errors(folder)
    if arguments.only in (None, "chat"):
        sys.stdout.flush()
        subprocess.run([arguments.chat_loop, converted(folder / "smol.pte", "--quantize=int4", SMOL)], check=True)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Times Wick's float32 FFT and pocketfft (scipy.fft) in turn, on batches and one thread."""

from __future__ import annotations

import argparse
import json
import subprocess
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.fft

LINES = 256  # As in fft_benchmark.cc.
LENGTHS = (400, 512, 1009, 4096)
KINDS = ("r2c", "c2r", "c2c")
SECONDS = 0.002  # Of one sample.
SAMPLES = 5  # In one turn.
TURNS = 4  # A machine's speed drifts, so the two alternate, and each keeps its best sample.


def wick_microseconds(benchmark: str, kind: str, length: int) -> float:
    flags = [f"--benchmark_filter=tuned_{kind}/{length}/{LINES}$", f"--benchmark_min_time={SECONDS}s"]
    flags += [f"--benchmark_repetitions={SAMPLES}", "--benchmark_format=json"]
    report = json.loads(subprocess.run([benchmark, *flags], check=True, capture_output=True).stdout)
    return min(run["real_time"] for run in report["benchmarks"] if run["run_type"] == "iteration")


def pocketfft_call(kind: str, length: int) -> Callable[[], object]:
    signal = np.random.default_rng(0).standard_normal((LINES, length), dtype=np.float32)
    if kind == "r2c":
        return partial(scipy.fft.rfft, signal)
    if kind == "c2r":
        return partial(scipy.fft.irfft, scipy.fft.rfft(signal), length)
    return partial(scipy.fft.fft, scipy.fft.fft(signal))


def microseconds(call: Callable[[], object]) -> float:
    """The best single call, which flatters pocketfft: Wick's samples are means."""
    best = float("inf")
    end = time.perf_counter() + SAMPLES * SECONDS
    while (start := time.perf_counter()) < end:
        call()
        best = min(best, time.perf_counter() - start)
    return best * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", help="the program //kernels/fft:fft_benchmark")
    benchmark = parser.parse_args().benchmark
    print(f"{LINES} lines of    Wick, us   pocketfft, us   ratio")
    for kind in KINDS:
        for length in LENGTHS:
            call = pocketfft_call(kind, length)
            turns = [(wick_microseconds(benchmark, kind, length), microseconds(call)) for _ in range(TURNS)]
            ours, theirs = np.min(turns, axis=0)
            print(f"{kind} {length:8} {ours:11.0f} {theirs:15.0f} {theirs / ours:7.2f}")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Times Wick's float32 FFT and pocketfft (scipy.fft) in turn, on batches and one thread.

Fails unless Wick takes at most half the time in each case.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.fft

LINES = 256  # As in fft_benchmark.cc.
LENGTHS = (400, 512, 1009, 4096)
KINDS = ("r2c", "c2r", "c2c")
TARGET = 2.0
SECONDS = 0.01  # Of one sample. Each side keeps its best of SAMPLES.
SAMPLES = 5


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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", help="the program //kernels/fft:fft_benchmark")
    benchmark = parser.parse_args().benchmark
    print(f"{LINES} lines of    Wick, us   pocketfft, us   ratio")
    ratios = []
    for kind in KINDS:
        for length in LENGTHS:
            ours, theirs = wick_microseconds(benchmark, kind, length), microseconds(pocketfft_call(kind, length))
            ratios.append(theirs / ours)
            print(f"{kind} {length:8} {ours:11.0f} {theirs:15.0f} {ratios[-1]:7.2f}")
    failed = sum(ratio < TARGET for ratio in ratios)
    print(f"{len(ratios) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

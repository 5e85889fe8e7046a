#!/usr/bin/env python3
"""Removes steady noise from speech with the STFT-mask-ISTFT network of examples/denoise. Needs only NumPy."""

import argparse
from pathlib import Path

import numpy as np
import wav

import wick

SHORTEST = 1024  # Samples: two of the network's frames.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("noisy", help="a WAV file")
    parser.add_argument("clean", help="the WAV file to write")
    args = parser.parse_args()

    denoiser = wick.load(Path(__file__).parents[1] / "denoise/denoiser.pte")
    _, longest = denoiser.signature().inputs[0].shape
    samples = wav.read(args.noisy)
    padded = np.pad(samples, (0, max(SHORTEST - len(samples), 0)))
    pieces = np.array_split(padded, -(-len(padded) // longest))
    wav.write(args.clean, np.concatenate([denoiser(piece[None])[0] for piece in pieces])[: len(samples)])


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Encodes several WAV files at once, chunk by chunk, with a causal encoder whose caches the caller passes back.

It checks the result against PyTorch on each whole file. The weights are random: put a trained encoder's in their place.
"""

import argparse
import tempfile

import numpy as np
import torch
import torch.nn.functional as F
import wav
from torch import Tensor, nn
from torch.export import Dim

import wick

HOP, FRAME, WIDTH = 160, 400, 64
CONTEXT = 32  # How many earlier frames attention sees.
LONGEST_CHUNK, MOST_STREAMS = 100, 8  # In frames, and in files.


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.window = torch.hann_window(FRAME)
        self.embed = nn.Sequential(nn.Linear(FRAME // 2 + 1, WIDTH), nn.LayerNorm(WIDTH))
        self.attention = nn.MultiheadAttention(WIDTH, 4, batch_first=True)
        self.feed = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 256), nn.SiLU(), nn.Linear(256, WIDTH))

    def forward(self, audio: Tensor, lengths: Tensor, tail: Tensor, past: Tensor, seen: Tensor) -> tuple[Tensor, ...]:
        """`lengths` counts each stream's real samples in `audio`. Returns frames, their counts, and the next caches."""
        audio = torch.cat([tail, audio], 1)
        spectrum = torch.stft(audio, FRAME, HOP, window=self.window, center=False, return_complex=True)
        x = self.embed((spectrum.abs() + 1e-2).log().transpose(1, 2))
        counts = lengths // HOP

        context = torch.cat([past, x], 1)
        places = torch.arange(context.shape[1]) - CONTEXT
        age = torch.arange(x.shape[1])[:, None] - places
        hidden, padding = (age < 0) | (age > CONTEXT), places < -seen[:, None]
        x = x + self.attention(x, context, context, padding, need_weights=False, attn_mask=hidden)[0]
        encoded = (x + self.feed(x)) * (places[CONTEXT:] < counts[:, None])[..., None]
        return encoded, counts, audio[:, HOP - FRAME :], context[:, -CONTEXT:], seen + counts


def empty_caches(streams: int) -> list[Tensor]:
    return [torch.zeros(streams, FRAME - HOP), torch.zeros(streams, CONTEXT, WIDTH), torch.zeros(streams).long()]


def stream(program: wick.Program, signals: list[np.ndarray], chunk: int) -> list[np.ndarray]:
    lengths = torch.tensor([len(signal) for signal in signals], dtype=torch.int32)
    audio = nn.utils.rnn.pad_sequence([torch.from_numpy(signal) for signal in signals], batch_first=True)
    caches, results = empty_caches(len(signals)), []
    for piece in F.pad(audio, (0, -audio.shape[1] % HOP)).split(chunk * HOP, 1):
        encoded, counts, *caches = program(piece, lengths.clamp(0, piece.shape[1]), *caches)
        results.append([frames[:count].numpy() for frames, count in zip(encoded, counts, strict=True)])
        lengths -= piece.shape[1]
    return [np.concatenate(pieces) for pieces in zip(*results, strict=True)]


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help=f"up to {MOST_STREAMS} WAV files")
    parser.add_argument("--chunk", type=int, default=16, help=f"in frames of 10 ms, up to {LONGEST_CHUNK}")
    args = parser.parse_args()

    torch.manual_seed(0)
    encoder = Encoder().eval()
    example = torch.randn(2, 16 * HOP), torch.tensor([16 * HOP, 999], dtype=torch.int32), *empty_caches(2)
    streams = {0: Dim("streams", max=MOST_STREAMS)}
    shapes = streams | {1: HOP * Dim("frames", max=LONGEST_CHUNK)}, streams, streams, streams, streams
    with tempfile.TemporaryDirectory() as folder:
        program = wick.load(wick.export(encoder, example, f"{folder}/encoder.pte", dynamic_shapes=shapes).path)

    signals = [wav.read(file) for file in args.files]
    for file, signal, frames in zip(args.files, signals, stream(program, signals, args.chunk), strict=True):
        whole = encoder(torch.from_numpy(signal)[None], torch.tensor([len(signal)]), *empty_caches(1))[0][0].numpy()
        np.testing.assert_allclose(frames, whole, atol=1e-3)
        print(f"{file}: {len(frames)} frames, within {np.abs(frames - whole).max():.1e} of PyTorch on the whole file")


if __name__ == "__main__":
    main()

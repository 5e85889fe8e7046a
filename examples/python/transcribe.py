#!/usr/bin/env python3
"""Transcribes English speech with openai/whisper-tiny. Wick does all the model's work, from waveform to tokens.

The first run downloads the model and exports it. Needs wick[export] and transformers.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
import transformers
import wav
from torch import Tensor, nn

import wick

NAME = "openai/whisper-tiny"
PROMPT = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
SAMPLES, FRAMES, TOKENS = 30 * wav.RATE, 1500, 224  # Whisper hears 30 s at a time.
HEADS, HEAD_SIZE = 6, 64


def split_heads(x: Tensor) -> Tensor:
    return x.unflatten(-1, (HEADS, HEAD_SIZE)).transpose(1, 2)


class Cache(nn.Module):
    """The keys and values of one attention layer. Buffers that a method writes to become the program's state."""

    def __init__(self, attention: nn.Module, length: int) -> None:
        super().__init__()
        self.attention = attention
        self.keys, self.values = (nn.Buffer(torch.zeros(1, HEADS, length, HEAD_SIZE)) for _ in range(2))

    def project(self, x: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        yield self.keys, split_heads(self.attention.k_proj(x))
        yield self.values, split_heads(self.attention.v_proj(x))

    def attend(self, x: Tensor, visible: Tensor | None = None) -> Tensor:
        mixed = F.scaled_dot_product_attention(split_heads(self.attention.q_proj(x)), self.keys, self.values, visible)
        return self.attention.out_proj(mixed.transpose(1, 2).flatten(2))


class Transcriber(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        whisper = transformers.WhisperForConditionalGeneration.from_pretrained(NAME)
        self.encoder, self.decoder = whisper.model.encoder, whisper.model.decoder
        self.heard = nn.ModuleList(Cache(layer.encoder_attn, FRAMES) for layer in self.decoder.layers)
        self.said = nn.ModuleList(Cache(layer.self_attn, TOKENS) for layer in self.decoder.layers)
        self.window = torch.hann_window(400)
        self.filters = torch.tensor(transformers.WhisperFeatureExtractor().mel_filters).float().T.contiguous()
        self.banned = torch.arange(whisper.config.vocab_size) > whisper.config.eos_token_id  # The special tokens.
        self.banned[whisper.generation_config.suppress_tokens] = True

    def listen(self, wave: Tensor) -> Tensor:
        power = torch.stft(wave, 400, 160, window=self.window, return_complex=True)[..., :-1].abs() ** 2
        logs = (self.filters @ power).clamp(min=1e-10).log10()
        audio = self.encoder((logs.maximum(logs.max() - 8) + 4) / 4).last_hidden_state
        for cache in self.heard:
            for buffer, projected in cache.project(audio):
                buffer.copy_(projected)
        return audio

    def next_token(self, token: Tensor, position: Tensor) -> Tensor:
        x = (self.decoder.embed_tokens(token) + self.decoder.embed_positions.weight[position])[None]
        visible = (torch.arange(TOKENS) <= position)[None]
        for layer, said, heard in zip(self.decoder.layers, self.said, self.heard, strict=True):
            normed = layer.self_attn_layer_norm(x)
            for buffer, projected in said.project(normed):
                buffer.index_copy_(2, position, projected)
            x = x + said.attend(normed, visible)
            x = x + heard.attend(layer.encoder_attn_layer_norm(x))
            x = x + layer.fc2(F.gelu(layer.fc1(layer.final_layer_norm(x))))
        logits = F.linear(self.decoder.layer_norm(x[0]), self.decoder.embed_tokens.weight)
        return logits.masked_fill(self.banned, -torch.inf).argmax(-1)


def transcribe(program: wick.Program, samples: np.ndarray, prompt: list[int], end: int) -> list[int]:
    program.run("listen", np.pad(samples, (0, SAMPLES - len(samples)))[None])
    tokens = list(prompt)
    for position in range(TOKENS):
        token = program.run("next_token", np.array([tokens[position]]), np.array([position])).item()
        if position + 1 >= len(prompt):
            if token == end:
                break
            tokens.append(token)
    return tokens[len(prompt) :]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", help="a WAV file")
    parser.add_argument("--program", type=Path, default=Path("whisper-tiny.pte"), help="exported if it is not there")
    args = parser.parse_args()

    samples, tokenizer = wav.read(args.speech), transformers.AutoTokenizer.from_pretrained(NAME)
    prompt = tokenizer.convert_tokens_to_ids(PROMPT)
    if not args.program.exists():
        examples = {
            "listen": (torch.randn(1, SAMPLES) / 10,),
            "next_token": (torch.tensor(prompt[:1]), torch.tensor([0])),
        }
        wick.export(Transcriber(), examples, args.program)
    program = wick.load(args.program)
    for start in range(0, len(samples), SAMPLES):
        tokens = transcribe(program, samples[start : start + SAMPLES], prompt, tokenizer.eos_token_id)
        print(tokenizer.decode(tokens, clean_up_tokenization_spaces=False).strip())


if __name__ == "__main__":
    main()

"""Writes a Whisper model of transformers in whisper.cpp's format, in float16."""

from __future__ import annotations

import struct
from pathlib import Path
from typing import Any

import numpy as np
from transformers.convert_slow_tokenizer import bytes_to_unicode

_MAGIC = 0x67676D6C
# In this order, each part of a name in transformers becomes the second.
_NAMES = (
    ("model.", ""),
    ("layers", "blocks"),
    ("self_attn_layer_norm", "attn_ln"),
    ("encoder_attn_layer_norm", "cross_attn_ln"),
    ("final_layer_norm", "mlp_ln"),
    ("encoder.layer_norm", "encoder.ln_post"),
    ("decoder.layer_norm", "decoder.ln"),
    ("self_attn", "attn"),
    ("encoder_attn", "cross_attn"),
    ("q_proj", "query"),
    ("k_proj", "key"),
    ("v_proj", "value"),
    ("out_proj", "out"),
    ("fc1", "mlp.0"),
    ("fc2", "mlp.2"),
    ("embed_positions.weight", "positional_embedding"),
    ("embed_tokens", "token_embedding"),
)


def _integers(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}i", *numbers)


def write(path: Path, model: Any, tokenizer: Any, mel_filters: np.ndarray) -> None:
    config = model.config
    audio = config.max_source_positions, config.d_model, config.encoder_attention_heads, config.encoder_layers
    text = config.max_target_positions, config.d_model, config.decoder_attention_heads, config.decoder_layers
    parts = [_integers(_MAGIC, config.vocab_size, *audio, *text, config.num_mel_bins, 1)]
    parts += _integers(*mel_filters.T.shape), mel_filters.T.astype("<f4").tobytes()

    byte_of = {character: byte for byte, character in bytes_to_unicode().items()}
    parts.append(_integers(config.eos_token_id))
    for token in tokenizer.convert_ids_to_tokens(list(range(config.eos_token_id))):
        parts += _integers(len(token)), bytes(map(byte_of.__getitem__, token))

    for name, tensor in model.named_parameters():
        for own, theirs in _NAMES:
            name = name.replace(own, theirs)
        is_half = tensor.dim() > 1 and "positional" not in name
        values = tensor.detach().numpy().astype("<f2" if is_half else "<f4")
        values = values[:, None] if "conv" in name and values.ndim == 1 else values
        parts += _integers(values.ndim, len(name), is_half, *values.shape[::-1]), name.encode(), values.tobytes()
    path.write_bytes(b"".join(parts))

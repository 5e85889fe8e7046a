"""Whisper as two methods: one listens to 30 seconds, and the other gives the logits of each next token."""

from __future__ import annotations

import itertools
import os
from typing import Any

import torch
from torch import Tensor, nn

from .._errors import ExportError
from .._export import ExportReport, export
from .attention import IMPLEMENTATION, Cache, attend, caches_for
from .metadata import text_metadata

RATE, SAMPLES = 16_000, 480_000
_ENGLISH_VOCABULARY = 51_864


class LogMel(nn.Module):
    """WhisperFeatureExtractor, which computes outside the model."""

    def __init__(self, extractor: Any) -> None:
        super().__init__()
        self._hop = extractor.hop_length
        self.window = nn.Buffer(torch.hann_window(extractor.n_fft))
        self.filters = nn.Buffer(torch.tensor(extractor.mel_filters).float().T.contiguous())

    def forward(self, wave: Tensor) -> Tensor:
        spectrum = torch.stft(wave, len(self.window), self._hop, window=self.window, return_complex=True)
        logs = (self.filters @ spectrum.abs() ** 2)[..., :-1].clamp(min=1e-10).log10()
        return (logs.maximum(logs.max() - 8) + 4) / 4


class Whisper(nn.Module):
    def __init__(self, model: Any, extractor: Any) -> None:
        super().__init__()
        model.set_attn_implementation(IMPLEMENTATION)
        self.features, self.head = LogMel(extractor), model.proj_out
        self.encoder, self.decoder = model.model.encoder, model.model.decoder
        self.said = caches_for(self.decoder, model.config.max_target_positions)
        _, heads, _, width = self.said[0].keys.shape
        self.heard = nn.ModuleList(Cache(heads, model.config.max_source_positions, width, width) for _ in self.said)

    def listen(self, wave: Tensor) -> Tensor:
        """Fills the caches from a wave [1, SAMPLES]. A method must return something: this one, its last frame."""
        audio = self.encoder(self.features(wave), wick_attend=attend).last_hidden_state
        for layer, cache in zip(self.decoder.layers, self.heard, strict=True):
            projected = (project(audio) for project in (layer.encoder_attn.k_proj, layer.encoder_attn.v_proj))
            keys, values = (each.unflatten(-1, (cache.keys.shape[1], -1)).transpose(1, 2) for each in projected)
            cache.write(torch.arange(audio.shape[1]), keys, values)
        return audio[:, -1]

    def forward(self, tokens: Tensor, start: Tensor) -> Tensor:
        """From one token [1, 1] and its position [1], the logits [1, 1, vocabulary]."""
        caches = itertools.chain.from_iterable(zip(self.said, self.heard, strict=True))

        def attend_in_turn(queries: Tensor, keys: Tensor, values: Tensor, **options: Any) -> Tensor:
            cache = next(caches)
            if cache in self.said:
                return cache.attend_causally(start, queries, keys, values, **options)
            return attend(queries, cache.keys, cache.values, **options)

        # A layer looks at audio only if it is given some. What it makes of this is unused, and so not exported.
        no_audio = torch.zeros(1, 1, self.decoder.config.d_model)
        states = self.decoder(
            tokens,
            encoder_hidden_states=no_audio,
            position_ids=start[None],
            use_cache=False,
            wick_attend=attend_in_turn,
        )
        return self.head(states.last_hidden_state)


def _languages_of(model: Any, tokenizer: Any) -> list[str]:
    """None for a model of English alone. A fine-tuned one often lacks their list, so they are read from the tokens."""
    if not getattr(model.generation_config, "is_multilingual", model.config.vocab_size != _ENGLISH_VOCABULARY):
        return []
    start, end = tokenizer.convert_tokens_to_ids(["<|startoftranscript|>", "<|translate|>"])
    return [token.strip("<|>") for token in tokenizer.convert_ids_to_tokens(list(range(start + 1, end)))]


def export_whisper(
    model: Any, tokenizer: Any, extractor: Any, path: str | os.PathLike[str], **options: Any
) -> ExportReport:
    """Leaves `model` fit only for `Whisper`. `options` are those of wick.export."""
    if (extractor.sampling_rate, extractor.n_samples) != (RATE, SAMPLES):
        raise ExportError(f"the model hears {extractor.n_samples} samples at {extractor.sampling_rate} Hz, not 30 s")
    settings = model.generation_config
    lists = {
        "languages": _languages_of(model, tokenizer),
        "suppress_tokens": list(settings.suppress_tokens or ()),
    }
    metadata = text_metadata("transcribe", tokenizer) | {key: items for key, items in lists.items() if items}
    options.setdefault("verify", False)  # The converter compares with transformers itself.
    return export(
        Whisper(model, extractor),
        {"listen": (torch.randn(1, SAMPLES) / 10,), "forward": (torch.tensor([[1]]), torch.tensor([0]))},
        path,
        metadata=metadata | {"sample_rate": RATE, "get_max_context_len": model.config.max_target_positions},
        **options,
    )

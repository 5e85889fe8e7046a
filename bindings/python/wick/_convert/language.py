"""A causal language model as one method over key-value caches."""

from __future__ import annotations

import os
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import Dim

from .._export import ExportReport, export
from .attention import IMPLEMENTATION, caches_for
from .metadata import text_metadata

_DEFAULT_CONTEXT = 2048
# Memory is planned for this many tokens in a call. A longer prompt takes several, at no loss of speed.
_MOST_TOKENS = 128


class LanguageModel(nn.Module):
    def __init__(self, model: Any, context: int, all_logits: bool) -> None:
        super().__init__()
        model.set_attn_implementation(IMPLEMENTATION)
        self.model, self.caches, self._all_logits = model, caches_for(model, context), all_logits

    def forward(self, tokens: Tensor, start: Tensor) -> Tensor:
        """From tokens [1, n] and the first one's position [1], the logits [1, 1 or n, vocabulary]."""
        positions, caches = start + torch.arange(tokens.shape[1]), iter(self.caches)
        return self.model(
            tokens,
            position_ids=positions[None],
            use_cache=False,
            logits_to_keep=0 if self._all_logits else 1,
            wick_attend=lambda *tensors, **options: next(caches).attend_causally(positions, *tensors, **options),
        ).logits


def context_of(config: Any, wanted: int | None) -> int:
    most = getattr(config.get_text_config(), "max_position_embeddings", None)
    if wanted is None:
        return min(most or _DEFAULT_CONTEXT, _DEFAULT_CONTEXT)
    if wanted < 8 or (most and wanted > most):
        raise ValueError(f"the context is {wanted} tokens, but must be from 8 to the model's {most or 'limit'}")
    return wanted


def most_tokens(context: int) -> int:
    """In one call."""
    return min(_MOST_TOKENS, context - 1)


def export_language_model(
    model: Any,
    tokenizer: Any,
    path: str | os.PathLike[str],
    *,
    context: int | None = None,
    all_logits: bool = False,
    **options: Any,
) -> ExportReport:
    """Leaves `model` fit only for `LanguageModel`. `options` are those of wick.export."""
    context = context_of(model.config, context)
    ends = model.generation_config.eos_token_id
    ends = {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}
    # The last two have the names that ExecuTorch's own exporters give them.
    metadata = text_metadata("chat", tokenizer) | {"get_max_context_len": context}
    if ends:
        metadata["get_eos_ids"] = sorted(ends)
    options.setdefault("verify", False)  # The converter compares with transformers itself.
    return export(
        LanguageModel(model, context, all_logits),
        (torch.arange(5)[None], torch.tensor([0])),
        path,
        dynamic_shapes=({1: Dim("tokens", max=most_tokens(context))}, None),
        metadata=metadata,
        **options,
    )

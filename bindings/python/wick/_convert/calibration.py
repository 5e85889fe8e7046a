"""Typical text for rounding a language model's weights. The model writes it, so no data set is needed."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

# Each starts a text of another kind.
_OPENINGS = (
    "The history of",
    "Once upon a time,",
    "In this paper, we",
    "def ",
    "Here is how to",
    "Yesterday the council",
    "Dear",
    "Theorem 1.",
    "Ingredients:",
    '"I never',
    "La ciudad",
    "1. Install",
)
_QUESTIONS = ("Why is the sea salty?", "Write a short poem.", "How do I sort a list?", "Plan a trip for me.")


def sampled_calls(model: Any, tokenizer: Any, length: int) -> list[tuple[Tensor, Tensor]]:
    """The inputs of LanguageModel, each with `length` tokens from position 0."""
    starts = [tokenizer.encode(text) for text in _OPENINGS]
    for question in _QUESTIONS if tokenizer.chat_template else ():
        text = tokenizer.apply_chat_template(
            [{"role": "user", "content": question}], add_generation_prompt=True, tokenize=False
        )
        starts.append(tokenizer.encode(text, add_special_tokens=False))
    vocabulary = model.get_input_embeddings().num_embeddings
    generator, cache = torch.Generator().manual_seed(0), None
    texts = torch.tensor([start[:1] or [0] for start in starts]) % vocabulary
    while (position := texts.shape[1]) < length:
        result = model(texts[:, -1:], cache=cache, use_cache=True)
        cache, chances = result.cache, result.logits[:, -1].float().softmax(-1).cumsum(-1)
        drawn = torch.searchsorted(chances, torch.rand(len(starts), 1, generator=generator)).clamp(max=vocabulary - 1)
        for row, start in enumerate(starts):
            if position < len(start):
                drawn[row] = start[position] % vocabulary
        texts = torch.cat([texts, drawn], 1)
    return [(text[None], torch.tensor([0])) for text in texts]

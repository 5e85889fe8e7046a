"""Key-value caches for transformers' own model code, through the hook that it offers for attention."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
import transformers
from torch import Tensor, nn

from .._errors import ExportError

IMPLEMENTATION = "wick"


def _dispatch(module: nn.Module, *tensors: Any, wick_attend: Callable[..., Tensor], **options: Any) -> Any:
    """A model hands its keywords down to each layer, so its caller says what attention is, with `wick_attend=`."""
    queries, keys, values, _ = tensors
    return wick_attend(queries, keys, values, **options).transpose(1, 2), None


transformers.AttentionInterface.register(IMPLEMENTATION, _dispatch)


def attend(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    visible: Tensor | None = None,
    *,
    scaling: float | None = None,
    softcap: float | None = None,
    **_: Any,
) -> Tensor:
    """On tensors of [batch, heads, positions, width]."""
    groups = queries.shape[1] // keys.shape[1]
    if softcap is None:
        return F.scaled_dot_product_attention(queries, keys, values, visible, scale=scaling, enable_gqa=groups > 1)
    # Heads that share keys become rows of one product, which saves repeating the cache.
    scores = queries.unflatten(1, (-1, groups)).flatten(2, 3) @ keys.mT * (scaling or queries.shape[-1] ** -0.5)
    scores = (torch.tanh(scores / softcap) * softcap).unflatten(2, (groups, -1))
    weights = (scores if visible is None else scores.masked_fill(~visible, -torch.inf)).softmax(-1)
    return (weights.flatten(2, 3) @ values).unflatten(2, (groups, -1)).flatten(1, 2)


class Cache(nn.Module):
    """One layer's keys and values. Buffers that a method writes to become the program's state."""

    def __init__(self, heads: int, length: int, key_width: int, value_width: int) -> None:
        super().__init__()
        self.keys = nn.Buffer(torch.zeros(1, heads, length, key_width))
        self.values = nn.Buffer(torch.zeros(1, heads, length, value_width))

    def write(self, positions: Tensor, keys: Tensor, values: Tensor) -> None:
        self.keys.index_copy_(2, positions, keys)
        self.values.index_copy_(2, positions, values)

    def attend_causally(self, positions: Tensor, queries: Tensor, keys: Tensor, values: Tensor, **options: Any) -> Any:
        """What lies past a position is hidden from it, so a caller rewinds by just writing there again."""
        self.write(positions, keys, values)
        slots = torch.arange(self.keys.shape[2])
        visible = slots <= positions[:, None]
        if (window := options.get("sliding_window")) and window < len(slots):
            visible = visible & (slots > positions[:, None] - window)
        return attend(queries, self.keys, self.values, visible, **options)


def caches_for(model: nn.Module, length: int) -> nn.ModuleList:
    """One for each attention that a decoder computes, in their order, as a trial on one token shows."""
    caches = nn.ModuleList()

    def record(queries: Tensor, keys: Tensor, values: Tensor, **options: Any) -> Tensor:
        caches.append(Cache(keys.shape[1], length, keys.shape[3], values.shape[3]))
        return attend(queries, keys, values, **options)

    with torch.no_grad():
        model(torch.zeros(1, 1, dtype=torch.int64), use_cache=False, wick_attend=record)
    if not caches:
        raise ExportError(f"{type(model).__name__} does not use the attention interface of transformers")
    return caches

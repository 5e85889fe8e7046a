"""Attention, as PyTorch, transformers and timm write it, and as people write it by hand."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
import transformers
from spelling import Apply, Family, Spelling, as_if_trained, exported_by, noise, spell, varying
from timm.layers import Attention
from timm.models.swin_transformer import SwinTransformerBlock
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers.models.wav2vec2.modeling_wav2vec2 import Wav2Vec2Attention
from transformers.models.whisper.modeling_whisper import WhisperAttention

LENGTH, HEADS, DEPTH = 12, 2, 16
WIDTH = HEADS * DEPTH
WORDS = 20


def heads(count: int = HEADS, length: int = LENGTH) -> Tensor:
    return noise(1, count, length, DEPTH)


def future() -> Tensor:
    return torch.ones(LENGTH, LENGTH, dtype=torch.bool).triu(1)


def not_padding() -> Tensor:
    return (torch.arange(LENGTH) < LENGTH - 5)[None]


def by_hand(weigh: Callable[[Tensor, Tensor], Tensor]) -> Spelling:
    """`weigh` turns the scores and a mask of the future into weights."""
    model = Apply(lambda m, q, k, v: weigh(q @ k.transpose(-1, -2), m.mask) @ v, mask=future())
    return spell(model, heads(), heads(), heads())


def by_einsum() -> Spelling:
    def run(_: Any, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        weights = (torch.einsum("bhid,bhjd->bhij", q, k) * DEPTH**-0.5).softmax(-1)
        return torch.einsum("bhij,bhjd->bhid", weights, v)

    return spell(Apply(run), heads(), heads(), heads())


def sdpa(*mask: Tensor, query_heads: int = HEADS, **options: bool) -> Spelling:
    model = Apply(lambda _, *inputs: scaled_dot_product_attention(*inputs, **options))
    return spell(model, heads(query_heads), heads(), heads(), *mask)


def multihead(need_weights: bool) -> Spelling:
    def run(m: Any, x: Tensor, padding: Tensor) -> Tensor:
        return m.layer(x, x, x, key_padding_mask=padding, need_weights=need_weights)[0]

    layer = nn.MultiheadAttention(WIDTH, HEADS, batch_first=True)
    return spell(Apply(run, layer=layer), noise(1, LENGTH, WIDTH), ~not_padding())


def text_model(kind: str, implementation: str, **sizes: int) -> Spelling:
    """A whole model of one layer, because the model and not the layer builds the mask."""
    shape = {"hidden_size": WIDTH, "num_attention_heads": HEADS, "num_hidden_layers": 1, "vocab_size": WORDS}
    config = transformers.AutoConfig.for_model(kind, **shape | sizes, use_cache=False)
    model = transformers.AutoModel.from_config(config, attn_implementation=implementation)

    def run(m: Any, ids: Tensor, mask: Tensor) -> Tensor:
        return m.inner(input_ids=ids, attention_mask=mask).last_hidden_state

    inner = model.encoder if kind == "t5" else model
    return spell(Apply(run, inner=inner), torch.randint(WORDS, (1, LENGTH)), not_padding().long())


def bert(implementation: str) -> Spelling:
    return text_model("bert", implementation, intermediate_size=48, max_position_embeddings=32)


def gpt2(implementation: str) -> Spelling:
    return text_model("gpt2", implementation, n_inner=48, n_positions=32)


def llama(implementation: str) -> Spelling:
    return text_model("llama", implementation, intermediate_size=48, num_attention_heads=4, num_key_value_heads=2)


def whisper(*encoded: Tensor) -> Spelling:
    layer = WhisperAttention(WIDTH, HEADS, config=transformers.WhisperConfig(attn_implementation="sdpa"))
    return spell(Apply(lambda m, *inputs: m.layer(*inputs)[0], layer=layer), noise(1, LENGTH, WIDTH), *encoded)


def wav2vec2() -> Spelling:
    layer = Wav2Vec2Attention(WIDTH, HEADS, config=transformers.Wav2Vec2Config(attn_implementation="eager"))
    return spell(Apply(lambda m, x: m.layer(x)[0], layer=layer), noise(1, LENGTH, WIDTH))


def vit(fused: bool, batch: int = 1) -> Spelling:
    layer = Attention(WIDTH, HEADS, qkv_bias=True)
    layer.fused_attn = fused
    return spell(layer, noise(batch, LENGTH, WIDTH))


def swin(shift: int) -> Spelling:
    block = SwinTransformerBlock(16, (6, 6), num_heads=2, window_size=3, shift_size=shift, mlp_ratio=2)
    return spell(block, noise(1, 6, 6, 16))


def decoder_step() -> Spelling:
    """One position a call, with the keys and values so far in buffers."""

    def run(m: Any, q: Tensor, k: Tensor, v: Tensor, at: Tensor) -> Tensor:
        m.keys.index_copy_(2, at, k)
        m.values.index_copy_(2, at, v)
        return scaled_dot_product_attention(q, m.keys, m.values, (torch.arange(LENGTH) <= at)[None], enable_gqa=True)

    cache = {name: torch.zeros(1, HEADS, LENGTH, DEPTH) for name in ("keys", "values")}
    calls = [(heads(2 * HEADS, 1), heads(HEADS, 1), heads(HEADS, 1), torch.tensor([at])) for at in range(3)]
    return Spelling(as_if_trained(Apply(run, **cache)), calls)


SPELLINGS: Family = {
    "scale_then_mask": lambda: by_hand(lambda s, m: (s / 4).masked_fill(m, -math.inf).softmax(-1)),
    "mask_then_scale": lambda: by_hand(lambda s, m: (s.masked_fill(m, -math.inf) / 4).softmax(-1)),
    "fill_1e4": lambda: by_hand(lambda s, m: (s / 4).masked_fill(m, -1e4).softmax(-1)),
    "minus_mask": lambda: by_hand(lambda s, m: (s / 4 - m * 1e9).softmax(-1)),
    "minus_max": lambda: by_hand(lambda s, _: (s / 4 - (s / 4).amax(-1, keepdim=True)).softmax(-1)),
    "zero_after": lambda: by_hand(lambda s, m: (s / 4).masked_fill(m, -math.inf).softmax(-1).masked_fill(m, 0.0)),
    "einsum": by_einsum,
    "sdpa": sdpa,
    "sdpa_causal": lambda: sdpa(is_causal=True),
    "sdpa_causal_dynamic": lambda: varying(sdpa(is_causal=True), 2),
    "sdpa_bool_mask": lambda: sdpa(~future()),
    "sdpa_float_mask": lambda: sdpa(noise(1, HEADS, LENGTH, LENGTH)),
    "sdpa_grouped": lambda: sdpa(query_heads=2 * HEADS, enable_gqa=True),
    "multihead": lambda: multihead(need_weights=False),
    "multihead_need_weights": lambda: multihead(need_weights=True),
    "bert": lambda: bert("sdpa"),
    "bert_eager": lambda: bert("eager"),
    "bert_dynamic": lambda: varying(bert("sdpa"), 1),
    "bert_xnnpack": lambda: exported_by("xnnpack", bert("sdpa")),
    "distilbert": lambda: text_model("distilbert", "eager", hidden_dim=48, max_position_embeddings=32),
    "gpt2_eager": lambda: gpt2("eager"),
    "llama": lambda: llama("sdpa"),
    "llama_eager": lambda: llama("eager"),
    "t5": lambda: text_model("t5", "eager", d_kv=DEPTH, d_ff=48),
    "whisper": whisper,
    "whisper_cross": lambda: whisper(noise(1, 20, WIDTH)),
    "wav2vec2": wav2vec2,
    "vit_fused": lambda: vit(fused=True),
    "vit_unfused": lambda: vit(fused=False),
    "vit_dynamic_batch": lambda: varying(vit(fused=True, batch=3), 0),
    "swin": lambda: swin(shift=0),
    "swin_shifted": lambda: swin(shift=1),
    "decoder_step": decoder_step,
}

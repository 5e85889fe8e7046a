"""Norms, activations, and linear and recurrent layers."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
from spelling import Apply, Family, Spelling, exported_by, noise, parameter, spell, varying
from torch import Tensor, nn
from transformers import LlamaConfig, activations
from transformers.models.convnext.modeling_convnext import ConvNextLayerNorm
from transformers.models.gemma.modeling_gemma import GemmaRMSNorm
from transformers.models.llama.modeling_llama import LlamaMLP, LlamaRMSNorm
from transformers.models.t5.modeling_t5 import T5LayerNorm
from transformers.pytorch_utils import Conv1D

WIDTH, WIDER = 32, 48
EPSILON = 1e-6


def on_rows(layer: nn.Module) -> Spelling:
    return spell(layer, noise(2, 6, WIDTH))


def on_image(layer: nn.Module) -> Spelling:
    return spell(layer, noise(1, 16, 5, 6))


def rms_by_hand(norm: Callable[[Tensor, Tensor], Tensor]) -> Spelling:
    return on_rows(Apply(lambda m, x: norm(x, m.weight), weight=nn.Parameter(torch.ones(WIDTH))))


def layer_norm_by_hand(variance: Callable[[Tensor, Tensor], Tensor]) -> Spelling:
    def run(m: Any, x: Tensor) -> Tensor:
        mean = x.mean(-1, keepdim=True)
        return m.weight * ((x - mean) / torch.sqrt(variance(x, mean) + EPSILON)) + m.bias

    return on_rows(Apply(run, weight=nn.Parameter(torch.ones(WIDTH)), bias=parameter(WIDTH)))


NORMS: Family = {
    "layer": lambda: on_rows(nn.LayerNorm(WIDTH)),
    "layer_by_hand": lambda: layer_norm_by_hand(lambda x, mean: (x - mean).pow(2).mean(-1, keepdim=True)),
    "layer_by_var": lambda: layer_norm_by_hand(lambda x, _: x.var(-1, correction=0, keepdim=True)),
    "layer_convnext": lambda: on_image(ConvNextLayerNorm(16, data_format="channels_first")),
    "group": lambda: on_image(nn.GroupNorm(4, 16)),
    "instance": lambda: on_image(nn.InstanceNorm2d(16, affine=True)),
    "rms": lambda: on_rows(nn.RMSNorm(WIDTH)),
    "rms_llama": lambda: on_rows(LlamaRMSNorm(WIDTH)),
    "rms_llama_dynamic": lambda: varying(on_rows(LlamaRMSNorm(WIDTH)), 1),
    "rms_t5": lambda: on_rows(T5LayerNorm(WIDTH)),
    "rms_gemma": lambda: on_rows(GemmaRMSNorm(WIDTH)),
    "rms_mean": lambda: rms_by_hand(lambda x, w: x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + EPSILON) * w),
    "rms_sum": lambda: rms_by_hand(lambda x, w: x * torch.rsqrt(x.pow(2).sum(-1, keepdim=True) / WIDTH + EPSILON) * w),
    "rms_weight_first": lambda: rms_by_hand(lambda x, w: w * x * torch.rsqrt(x.pow(2).mean(-1, True) + EPSILON)),
    "rms_normalize": lambda: rms_by_hand(lambda x, w: nn.functional.normalize(x, dim=-1) * WIDTH**0.5 * w),
}


def after_linear(activation: Callable[[Tensor], Tensor]) -> Spelling:
    return on_rows(Apply(lambda m, x: activation(m.linear(x)), linear=nn.Linear(WIDTH, WIDER)))


ACTIVATIONS: Family = {
    "gelu": lambda: after_linear(nn.GELU()),
    "gelu_erf": lambda: after_linear(lambda x: x * 0.5 * (1.0 + torch.erf(x / math.sqrt(2.0)))),
    "gelu_new": lambda: after_linear(activations.NewGELUActivation()),
    "gelu_fast": lambda: after_linear(activations.FastGELUActivation()),
    "gelu_quick": lambda: after_linear(activations.QuickGELUActivation()),
    "silu": lambda: after_linear(nn.SiLU()),
    "hardswish": lambda: after_linear(nn.Hardswish()),
    "mish": lambda: after_linear(nn.Mish()),
    "relu6": lambda: after_linear(nn.ReLU6()),
    "swiglu": lambda: on_rows(LlamaMLP(LlamaConfig(hidden_size=WIDTH, intermediate_size=WIDER, num_attention_heads=2))),
}


def product(multiply: Callable[[Any, Tensor], Tensor]) -> Spelling:
    return on_rows(Apply(multiply, weight=parameter(WIDTH, WIDER), bias=parameter(WIDER)))


def mlp() -> nn.Module:
    return nn.Sequential(nn.Linear(WIDTH, WIDER), nn.ReLU(), nn.Linear(WIDER, WIDTH))


def mlp_with_counter() -> Spelling:
    def run(m: Any, x: Tensor) -> Tensor:
        m.calls.add_(1)
        return m.layers(x)

    return on_rows(Apply(run, layers=mlp(), calls=torch.zeros(1)))


LINEAR: Family = {
    "rank_3": lambda: on_rows(nn.Linear(WIDTH, WIDER)),
    "rank_3_dynamic": lambda: varying(on_rows(nn.Linear(WIDTH, WIDER)), 1),
    "gpt2_conv1d": lambda: on_rows(Conv1D(WIDER, WIDTH)),
    "matmul": lambda: product(lambda m, x: x @ m.weight),
    "einsum": lambda: product(lambda m, x: torch.einsum("bti,io->bto", x, m.weight)),
    "bias_apart": lambda: product(lambda m, x: x @ m.weight + m.bias),
    "mlp": lambda: on_rows(mlp()),
    "mlp_with_counter": mlp_with_counter,
    "mlp_xnnpack": lambda: exported_by("xnnpack", on_rows(mlp())),
}


def lstm() -> Spelling:
    return on_rows(Apply(lambda m, x: m.layer(x)[0], layer=nn.LSTM(WIDTH, 16, batch_first=True)))


RECURRENT: Family = {"lstm_dynamic": lambda: exported_by("wick", varying(lstm(), 1))}

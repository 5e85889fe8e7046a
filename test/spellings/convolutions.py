"""Convolutions, with the padding before them and the norms and activations after."""

from __future__ import annotations

from typing import Any

import torch
from spelling import Apply, Family, Spelling, as_if_trained, exported_by, noise, spell, varying
from timm.layers import Conv2dSame
from torch import Tensor, nn
from torchvision.ops import FrozenBatchNorm2d
from transformers import Wav2Vec2Config
from transformers.models.wav2vec2.modeling_wav2vec2 import Wav2Vec2PositionalConvEmbedding

INPUTS, OUTPUTS = 8, 16


def on_image(*layers: nn.Module, batch: int = 1) -> Spelling:
    return spell(nn.Sequential(*layers), noise(batch, INPUTS, 6, 8))


def on_signal(*layers: nn.Module) -> Spelling:
    return spell(nn.Sequential(*layers), noise(1, INPUTS, 30))


def three_by_three(**options: Any) -> nn.Module:
    return nn.Conv2d(INPUTS, OUTPUTS, 3, padding=1, **options)


def batch_norm_relu(batch: int = 1) -> Spelling:
    return on_image(three_by_three(bias=False), nn.BatchNorm2d(OUTPUTS), nn.ReLU(), batch=batch)


def separable() -> Spelling:
    depthwise = nn.Conv2d(INPUTS, INPUTS, 3, padding=1, groups=INPUTS, bias=False)
    return on_image(depthwise, nn.BatchNorm2d(INPUTS), nn.ReLU6(), nn.Conv2d(INPUTS, OUTPUTS, 1))


def pooled(size: int) -> Spelling:
    return on_image(three_by_three(), nn.ReLU(), nn.Conv2d(OUTPUTS, OUTPUTS, 3, padding=1), nn.MaxPool2d(size, 2))


def causal() -> Spelling:
    return on_signal(nn.ConstantPad1d((4, 0), 0.0), nn.Conv1d(INPUTS, OUTPUTS, 3, dilation=2), nn.ReLU())


def causal_trimmed() -> Spelling:
    """Pads both ends, and drops what saw the future."""
    return on_signal(nn.Conv1d(INPUTS, INPUTS, 4, padding=3, groups=INPUTS), Apply(lambda _, x: x[..., :-3]), nn.SiLU())


def weight_norm() -> Spelling:
    return on_signal(nn.utils.parametrizations.weight_norm(nn.Conv1d(INPUTS, OUTPUTS, 3, padding=1)), nn.LeakyReLU(0.1))


def wav2vec2_positions() -> Spelling:
    config = Wav2Vec2Config(hidden_size=16, num_conv_pos_embeddings=8, num_conv_pos_embedding_groups=2)
    return spell(Wav2Vec2PositionalConvEmbedding(config), noise(1, 20, 16))


def reads_state() -> Spelling:
    def run(m: Any, x: Tensor) -> Tensor:
        state = torch.tanh(m.layer(m.state) + x)
        m.state.copy_(state)
        return state + 0

    model = Apply(run, layer=nn.Conv2d(INPUTS, INPUTS, 3, padding=1), state=torch.zeros(1, INPUTS, 6, 8))
    return Spelling(as_if_trained(model), [(noise(1, INPUTS, 6, 8),) for _ in range(2)])


SPELLINGS: Family = {
    "batch_norm_relu": batch_norm_relu,
    "batch_norm_relu_dynamic_batch": lambda: varying(batch_norm_relu(batch=3), 0),
    "batch_norm_relu_xnnpack": lambda: exported_by("xnnpack", batch_norm_relu()),
    "frozen_batch_norm": lambda: on_image(three_by_three(bias=False), FrozenBatchNorm2d(OUTPUTS), nn.ReLU()),
    "same_padding": lambda: on_image(Conv2dSame(INPUTS, OUTPUTS, 3, stride=2), nn.SiLU()),
    "reflect_padding": lambda: on_image(three_by_three(padding_mode="reflect")),
    "separable": separable,
    "pool_2x2": lambda: pooled(2),
    "pool_1x1": lambda: pooled(1),
    "transposed_2d": lambda: on_image(nn.ConvTranspose2d(INPUTS, 4, 4, 2, 1), nn.BatchNorm2d(4), nn.ReLU()),
    "reads_state": reads_state,
    "causal": causal,
    "causal_dynamic": lambda: varying(causal(), 2),
    "causal_trimmed": causal_trimmed,
    "batch_norm_1d": lambda: on_signal(nn.Conv1d(INPUTS, OUTPUTS, 5, 2, 2), nn.BatchNorm1d(OUTPUTS), nn.GELU()),
    "weight_norm": weight_norm,
    "wav2vec2_positions": wav2vec2_positions,
    "transposed_1d": lambda: on_signal(nn.ConvTranspose1d(INPUTS, INPUTS, 4, 2, 1), nn.ELU()),
}

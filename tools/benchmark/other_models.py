"""Ten models of other families, with random weights, which wick.export writes as a user would."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import timm
import torch
import transformers
from case_writer import Call, describe_case
from executorch.exir._serialize._program import deserialize_pte_binary
from make_models import Apply, Model, settled
from torch import Tensor, nn

import wick


def efficientnet_b0() -> Model:
    return settled(timm.create_model("efficientnet_b0"), 3, 224, 224)


def mobilenet_v3() -> Model:
    return settled(timm.create_model("mobilenetv3_large_100"), 3, 224, 224)


def convnext_atto() -> Model:
    return settled(timm.create_model("convnext_atto"), 3, 224, 224)


def mobilevit_xs() -> Model:
    return settled(timm.create_model("mobilevit_xs"), 3, 256, 256)


def vocoder() -> Model:
    """HiFi-GAN, from 128 frames to two seconds."""
    config = transformers.SpeechT5HifiGanConfig(upsample_initial_channel=128, initializer_range=0.05)
    return transformers.SpeechT5HifiGan(config), (torch.randn(1, 128, 80),)


def conformer() -> Model:
    """With relative positions in its attention."""
    sizes = {"hidden_size": 256, "intermediate_size": 1024, "num_hidden_layers": 4, "num_attention_heads": 4}
    encoder = transformers.Wav2Vec2BertModel(transformers.Wav2Vec2BertConfig(**sizes))
    return Apply(lambda m, frames: m.inner(frames).last_hidden_state, inner=encoder), (torch.randn(1, 200, 160),)


def dual_path_lstm() -> Model:
    """One LSTM along each of two axes."""

    def run(m: Any, x: Tensor) -> Tensor:
        for lstm, merge in zip(m.lstms, m.merges, strict=True):
            x = (x + merge(lstm(x)[0])).transpose(0, 1)
        return x

    lstms = nn.ModuleList(nn.LSTM(128, 128, batch_first=True, bidirectional=True) for _ in range(2))
    merges = nn.ModuleList(nn.Linear(256, 128) for _ in range(2))
    return Apply(run, lstms=lstms, merges=merges), (torch.randn(24, 32, 128),)


def tasnet() -> Model:
    """Six blocks of Conv-TasNet, on one second."""

    def block(dilation: int) -> nn.Module:
        spread = nn.Conv1d(512, 512, 3, padding=dilation, dilation=dilation, groups=512)
        halves = (nn.Sequential(layer, nn.PReLU(), nn.GroupNorm(1, 512)) for layer in (nn.Conv1d(128, 512, 1), spread))
        return nn.Sequential(*halves, nn.Conv1d(512, 128, 1))

    def run(m: Any, wave: Tensor) -> Tensor:
        mask = frames = m.encoder(wave)
        for each in m.blocks:
            mask = mask + each(mask)
        return m.decoder(mask.sigmoid() * frames)

    blocks = nn.ModuleList(block(2**level) for level in range(6))
    model = Apply(run, encoder=nn.Conv1d(1, 128, 16, 8), blocks=blocks, decoder=nn.ConvTranspose1d(128, 1, 16, 8))
    return model, (torch.randn(1, 1, 16000),)


def short_query() -> Model:
    """Sixteen tokens through four layers of DistilBERT, which mostly reads weights."""
    encoder = transformers.DistilBertModel(transformers.DistilBertConfig(vocab_size=2000, n_layers=4))
    return Apply(lambda m, ids: m.inner(ids).last_hidden_state, inner=encoder), (torch.randint(2000, (1, 16)),)


def segformer() -> Model:
    model = transformers.SegformerForSemanticSegmentation(transformers.SegformerConfig(num_labels=19))
    return Apply(lambda m, image: m.inner(image).logits, inner=model), (torch.randn(1, 3, 256, 256),)


def matrix_product() -> Model:
    """Its best rate, whoever has that, stands for the machine's peak."""
    return nn.Linear(512, 512, bias=False), (torch.randn(1536, 512),)


MODELS = [
    efficientnet_b0,
    mobilenet_v3,
    convnext_atto,
    mobilevit_xs,
    segformer,
    vocoder,
    tasnet,
    dual_path_lstm,
    conformer,
    short_query,
]


def write_missing(build: Callable[[], Model], out: Path) -> None:
    folder = out / build.__name__
    if (folder / "plain/case.json").exists():
        return
    print(f"exporting {build.__name__}", file=sys.stderr, flush=True)
    torch.manual_seed(0)
    model, inputs = build()
    output = model.eval()(*inputs).contiguous()
    (folder / "plain").mkdir(parents=True, exist_ok=True)
    # This exporter keeps an LSTM whole, as the peers want it.
    torch.onnx.export(model, inputs, folder / "model.onnx", dynamo=False, opset_version=17)
    file = wick.export(model, inputs, folder / "plain/model.pte", verify=False).path
    call = Call(inputs, output, atol=3e-4 * float(output.abs().max()), l2=1e-4)
    plans = deserialize_pte_binary(file.read_bytes()).program.execution_plan
    describe_case(folder / "plain", plans, [call], build.__name__)

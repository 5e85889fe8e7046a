#!/usr/bin/env python3
"""Exports whole models as cases, for checking and for benchmarks. They are too large to keep: make them on demand.

Each model is written as NAME/plain (no delegate) and NAME/xnnpack; some also as NAME/int8, NAME/int4 or NAME/dynamic
(plain, called at half its bound); and with --onnx as NAME/model.onnx. A case's last call is the one to time.
Pretrained weights come from huggingface.co. Needs transformers, timm and, for --onnx, onnxscript.
"""

from __future__ import annotations

import argparse
import math
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from case_writer import Assembly, Call, lower, write_case
from torch import Tensor, nn

Model = tuple[nn.Module, tuple[Tensor, ...]]


class Apply(Assembly):
    """A function as a module. It takes the module first."""

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(self, *inputs)


def sound(*shape: int) -> Tensor:
    time = torch.arange(shape[-1]) / 16000
    return 0.3 * torch.sin(2 * math.pi * (220 + 40 * time) * time) + 0.05 * torch.randn(shape)


def mel_filters(bins: int, mels: int) -> Tensor:
    from transformers.audio_utils import mel_filter_bank

    return torch.from_numpy(mel_filter_bank(bins, mels, 0, 8000, 16000, "slaney", "slaney")).float()


def stft_round_trip() -> Model:
    def run(m: Any, wave: Tensor) -> Tensor:
        config = {"n_fft": 4096, "hop_length": 1024, "window": m.window, "normalized": True}
        padded = nn.functional.pad(wave, (0, 912)).reshape(2, -1)
        return torch.istft(torch.stft(padded, **config, return_complex=True), **config)

    return Apply(run, window=torch.hann_window(4096)), (sound(1, 2, 895088),)


def fbank() -> Model:
    def run(m: Any, wave: Tensor) -> Tensor:
        spectrum = torch.stft(wave, 400, 160, window=m.window, pad_mode="constant", return_complex=True)
        power = torch.view_as_real(spectrum).transpose(1, 2).pow(2).sum(-1)
        decibels = 10 * (power @ m.filters).clamp(min=1e-10).log10()
        return torch.maximum(decibels, decibels.amax((-2, -1)).view(-1, 1, 1) - 80)

    return Apply(run, window=torch.hamming_window(400), filters=mel_filters(201, 60)), (sound(1, 207952),)


def keyword_spotter() -> Model:
    """The shape of MLPerf Tiny's DS-CNN, with random weights: small enough for a microcontroller."""
    layers: list[nn.Module] = [nn.Conv2d(1, 64, (10, 4), 2, (5, 1)), nn.BatchNorm2d(64), nn.ReLU()]
    for _ in range(4):
        layers += [nn.Conv2d(64, 64, 3, 1, 1, groups=64), nn.BatchNorm2d(64), nn.ReLU()]
        layers += [nn.Conv2d(64, 64, 1), nn.BatchNorm2d(64), nn.ReLU()]
    return settled(nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 12)), 1, 49, 10)


def settled(model: nn.Module, *shape: int) -> Model:
    """Fits a random model's batch-norm statistics, so that its activations have a realistic scale."""
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
    model.train()(torch.randn(8, *shape))
    return model, (torch.randn(1, *shape),)


def mobilenet_v2() -> Model:
    import timm

    return settled(timm.create_model("mobilenetv2_100"), 3, 224, 224)


def resnet18() -> Model:
    import timm

    return timm.create_model("resnet18.a1_in1k", pretrained=True), (torch.randn(1, 3, 224, 224),)


def unet() -> Model:
    """Ronneberger's segmentation network at a quarter of its width, padded, with batch norms and random weights."""

    def block(inputs: int, outputs: int) -> nn.Module:
        layers: list[nn.Module] = []
        for width in (inputs, outputs):
            layers += [nn.Conv2d(width, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
        return nn.Sequential(*layers)

    def run(m: Any, image: Tensor) -> Tensor:
        x, skips = m.inner["first"](image), []
        for down in m.inner["down"]:
            skips.append(x)
            x = down(nn.functional.max_pool2d(x, 2))
        for up, merge in zip(m.inner["up"], m.inner["merge"], strict=True):
            x = merge(torch.cat([skips.pop(), up(x)], 1))
        return m.inner["last"](x)

    widths = [16, 32, 64, 128]
    parts = {
        "first": block(3, 16),
        "down": nn.ModuleList(block(w, 2 * w) for w in widths),
        "up": nn.ModuleList(nn.ConvTranspose2d(2 * w, w, 2, 2) for w in reversed(widths)),
        "merge": nn.ModuleList(block(2 * w, w) for w in reversed(widths)),
        "last": nn.Conv2d(16, 2, 1),
    }
    return settled(Apply(run, inner=nn.ModuleDict(parts)), 3, 256, 256)


def pretrained(name: str) -> Any:
    from transformers import AutoModel

    return AutoModel.from_pretrained(name, dtype=torch.float32)


def minilm() -> Model:
    encoder = pretrained("sentence-transformers/all-MiniLM-L6-v2")
    model = Apply(lambda m, ids, mask: m.inner(input_ids=ids, attention_mask=mask).last_hidden_state, inner=encoder)
    return model, (torch.randint(1000, 20000, (1, 128)), (torch.arange(128) < 100).long()[None])


def t5_encoder() -> Model:
    """Attention with a learned bias for each head and distance, and no scaling."""
    encoder = pretrained("google-t5/t5-small").encoder
    model = Apply(lambda m, ids, mask: m.inner(input_ids=ids, attention_mask=mask).last_hidden_state, inner=encoder)
    return model, (torch.randint(1000, 20000, (1, 128)), (torch.arange(128) < 100).long()[None])


def vit_small() -> Model:
    """With random weights. One linear layer gives the queries, the keys and the values."""
    import timm

    return timm.create_model("vit_small_patch16_224"), (torch.randn(1, 3, 224, 224),)


def whisper_encoder() -> Model:
    """Thirty seconds of waveform in, encoder states out."""

    def run(m: Any, wave: Tensor) -> Tensor:
        spectrum = torch.view_as_real(torch.stft(wave, 400, 160, window=m.window, return_complex=True))
        power = spectrum[:, :, :-1].pow(2).sum(-1)
        logs = (m.filters @ power).clamp(min=1e-10).log10()
        return m.inner((torch.maximum(logs, logs.amax((1, 2), keepdim=True) - 8) + 4) / 4).last_hidden_state

    encoder, filters = pretrained("openai/whisper-tiny").encoder, mel_filters(201, 80).T.contiguous()
    return Apply(run, inner=encoder, window=torch.hann_window(400), filters=filters), (sound(1, 480000),)


def wav2vec2() -> Model:
    encoder = pretrained("facebook/wav2vec2-base-960h")
    return Apply(lambda m, wave: m.inner(wave).last_hidden_state, inner=encoder), (sound(1, 64000),)


def smollm2_decode() -> Model:
    """One token, halfway through a key-value cache of 1024 positions that lives in mutable buffers."""
    from transformers import AutoModelForCausalLM

    def run(m: Any, token: Tensor, at: Tensor) -> Tensor:
        body = m.inner.model
        x = body.embed_tokens(token)
        cos, sin, seen = m.cos[at], m.sin[at], (torch.arange(1024) <= at)[None]
        for i, layer in enumerate(body.layers):
            attention, h = layer.self_attn, layer.input_layernorm(x)
            q, k, v = (p(h).view(1, -1, 1, 64) for p in (attention.q_proj, attention.k_proj, attention.v_proj))
            q, k = (t * cos + torch.cat([-t[..., 32:], t[..., :32]], -1) * sin for t in (q, k))
            keys, values = getattr(m, f"keys{i}").index_copy_(2, at, k), getattr(m, f"values{i}").index_copy_(2, at, v)
            mixed = nn.functional.scaled_dot_product_attention(q, keys, values, seen, enable_gqa=True)
            x = x + attention.o_proj(mixed.reshape(1, 1, -1))
            x = x + layer.mlp(layer.post_attention_layernorm(x))
        return m.inner.lm_head(body.norm(x))

    model = AutoModelForCausalLM.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct", dtype=torch.float32)
    cos, sin = model.model.rotary_emb(torch.zeros(1), torch.arange(1024)[None])
    cache = {f"{name}{i}": torch.zeros(1, 3, 1024, 64) for name in ("keys", "values") for i in range(30)}
    return Apply(run, inner=model, cos=cos[0], sin=sin[0], **cache), (torch.tensor([[504]]), torch.tensor([512]))


def overlap_add(frames: Tensor, sizes: list[int], dim: int, size: int, step: int) -> Tensor:
    """`unfold_backward` as one index_put. The stock decomposition of `istft` writes 8 instructions per FFT point."""
    places = (torch.arange(frames.shape[dim])[:, None] * step + torch.arange(size)).flatten()
    return torch.ops.aten.index_put(frames.new_zeros(sizes), [None] * dim + [places], frames.flatten(dim), True)


MODELS = [
    stft_round_trip,
    fbank,
    keyword_spotter,
    mobilenet_v2,
    resnet18,
    unet,
    minilm,
    t5_encoder,
    vit_small,
    whisper_encoder,
    wav2vec2,
    smollm2_decode,
]
# Whether each quantized model takes dynamic (True) or static (False) int8.
INT8 = {keyword_spotter: False, mobilenet_v2: False, resnet18: False, minilm: True, whisper_encoder: True}
# About twice the relative error that ExecuTorch's runtime has.
QUANTIZED_L2 = {
    keyword_spotter: 0.02,
    mobilenet_v2: 0.4,
    resnet18: 0.02,
    minilm: 0.11,
    whisper_encoder: 0.14,
    smollm2_decode: 0.5,
}
# The ONNX exporter takes many minutes on an unrolled istft, and has no mutable buffers.
NO_ONNX = {stft_round_trip, smollm2_decode}


def quantized(model: nn.Module, inputs: tuple[Tensor, ...], dynamic: bool) -> nn.Module:
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xq
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    config = xq.get_symmetric_quantization_config(is_per_channel=True, is_dynamic=dynamic)
    prepared = prepare_pt2e(torch.export.export(model, inputs).module(), xq.XNNPACKQuantizer().set_global(config))
    prepared(*inputs)
    return convert_pt2e(prepared)


def write(build: Callable[[], Model], variant: str, folder: Path) -> None:
    torch.manual_seed(0)
    model, inputs = build()
    model.eval()
    if variant == "onnx":
        folder.parent.mkdir(parents=True, exist_ok=True)
        torch.onnx.export(model, inputs, folder.parent / "model.onnx", verbose=False)
        return
    reference = model
    if variant == "int8":
        model = quantized(model, inputs, INT8[build])
        # XNNPACK picks dynamic scales by row, PyTorch by tensor, so there the float model is the closer reference.
        reference = reference if INT8[build] else model
    if variant == "int4":
        from torchao import quantization as q

        config = q.Int8DynamicActivationIntxWeightConfig(weight_dtype=torch.int4, weight_granularity=q.PerGroup(32))
        q.quantize_(model, config)
    if variant == "dynamic":
        doubled = tuple(torch.cat([t, t], 1) for t in inputs)
        length = {1: torch.export.Dim.DYNAMIC(max=doubled[0].shape[1])}
        program = torch.export.export(model, doubled, dynamic_shapes=(tuple(length for _ in inputs),))
    else:
        program = torch.export.export(model, inputs)
    if build is stft_round_trip:
        table = torch.export.default_decompositions()
        table[torch.ops.aten.unfold_backward.default] = overlap_add
        program = program.run_decompositions(table)
    lowered = lower(program, xnnpack=variant not in ("plain", "dynamic"))

    steps = [inputs]
    if build is smollm2_decode:
        steps = [(torch.tensor([[t]]), torch.tensor([i])) for i, t in enumerate([504, 3575, 282, 4649, 314])] + steps
    calls = []
    for step in steps:
        output = reference(*step)
        share, l2 = (1, QUANTIZED_L2[build]) if variant.startswith("int") else (3e-4, 1e-4)
        calls.append(Call(step, output, atol=share * float(output.abs().max()), l2=l2))
    write_case(folder, lowered, calls, f"{build.__name__}, {variant}")


def write_missing(build: Callable[[], Model], out: Path, onnx: bool, only: str = "") -> None:
    variants = ["plain", "xnnpack"] + ["int8"] * (build in INT8) + ["int4"] * (build is smollm2_decode)
    variants += ["dynamic"] * (build in (fbank, minilm)) + ["onnx"] * (onnx and build not in NO_ONNX)
    for variant in variants:
        name = f"{build.__name__}/{variant}"
        last_file = out / build.__name__ / ("model.onnx" if variant == "onnx" else f"{variant}/case.json")
        if re.search(only, name) and not last_file.exists():
            print(f"exporting {name}", file=sys.stderr, flush=True)
            write(build, variant, out / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX", help="cases whose NAME/VARIANT matches")
    parser.add_argument("--onnx", action="store_true", help="also export each model for ONNX Runtime")
    args = parser.parse_args()
    torch.set_grad_enabled(False)
    for build in MODELS:
        write_missing(build, args.out, args.onnx, args.only)


if __name__ == "__main__":
    main()

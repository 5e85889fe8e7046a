#!/usr/bin/env python3
"""Writes a few cases into OUT/RELEASE with whichever ExecuTorch is installed. Apps keep such files for years."""

from __future__ import annotations

import importlib.metadata
import sys
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch
from case_writer import Call, lower, write_case
from torch import Tensor, nn


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed, self.qkv = nn.Embedding(50, 32), nn.Linear(32, 96)
        self.norm, self.out = nn.LayerNorm(32), nn.Linear(32, 8)

    def forward(self, tokens: Tensor) -> Tensor:
        q, k, v = self.qkv(self.norm(self.embed(tokens))).view(1, -1, 6, 16).transpose(1, 2).chunk(3, 1)
        mixed = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.out(nn.functional.gelu(mixed.transpose(1, 2).flatten(2))).log_softmax(-1)


class Accumulator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("total", torch.zeros(2, 3))

    def forward(self, x: Tensor) -> Tensor:
        return self.total.add_(x) * 2


def cnn() -> nn.Module:
    net = nn.Sequential(
        nn.Conv2d(3, 8, 3, 2, 1),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.Conv2d(8, 8, 3, 1, 1, groups=8),
        nn.Hardswish(),
        nn.MaxPool2d(2),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(8, 5),
    )
    return nn.Sequential(OrderedDict(net=net))  # release 1.0 fails on a weight whose name starts with a digit


def mlp() -> nn.Module:
    return nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 8))


def quantized(model: nn.Module, inputs: tuple[Tensor, ...], dynamic: bool) -> Any:
    try:
        from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xq
        from torchao.quantization.pt2e import quantize_pt2e as pt2e
    except ImportError:
        from torch.ao.quantization import quantize_pt2e as pt2e
        from torch.ao.quantization.quantizer import xnnpack_quantizer as xq
    quantizer = xq.XNNPACKQuantizer().set_global(xq.get_symmetric_quantization_config(True, is_dynamic=dynamic))
    prepared = pt2e.prepare_pt2e(torch.export.export_for_training(model, inputs).module(), quantizer)
    prepared(*inputs)
    return pt2e.convert_pt2e(prepared)


def main() -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    image, tokens, rows = (torch.randn(1, 3, 16, 16),), (torch.randint(50, (1, 6)),), (torch.randn(1, 16),)
    models = {
        "cnn": (cnn().eval(), [image]),
        "attention": (Attention().eval(), [tokens]),
        "state": (Accumulator(), [(torch.randn(2, 3),), (torch.randn(2, 3),)]),
        "cnn-int8": (quantized(cnn().eval(), image, False), [image]),
        "mlp-dynamic-int8": (quantized(mlp().eval(), rows, True), [rows]),
    }
    out = Path(sys.argv[1]) / importlib.metadata.version("executorch").split("+")[0]
    for name, (model, steps) in models.items():
        modes = [True] if "int8" in name else [False] if name == "state" else [False, True]
        programs = {xnnpack: lower(torch.export.export(model, steps[0]), xnnpack) for xnnpack in modes}
        results = [model(*step) for step in steps]
        calls = [
            Call(s, r, atol=0.02 * float(r.abs().max()) * ("int8" in name)) for s, r in zip(steps, results, strict=True)
        ]
        for xnnpack, lowered in programs.items():
            write_case(out / (name + "-xnnpack" * xnnpack), lowered, calls, f"{name}, written by {out.name}")


if __name__ == "__main__":
    main()

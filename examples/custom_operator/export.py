"""Writes model.pte: a model that uses an operator which neither PyTorch nor Wick has."""

import math
from pathlib import Path

import torch
from executorch.exir import to_edge

# The exporter traces the first form, and writes the second, whose result is an argument, to the file.
library = torch.library.Library("example", "DEF")
library.define("mu_law(Tensor wave, int levels) -> Tensor")
library.define("mu_law.out(Tensor wave, int levels, *, Tensor(a!) out) -> Tensor(a!)")


@torch.library.impl(library, "mu_law", "CompositeExplicitAutograd")
def mu_law(wave: torch.Tensor, levels: int) -> torch.Tensor:
    return wave.sign() * torch.log1p((levels - 1) * wave.abs()) / math.log(levels)


class Compander(torch.nn.Module):
    def forward(self, wave: torch.Tensor) -> torch.Tensor:
        return torch.ops.example.mu_law(wave.clamp(-1, 1), 256)


if __name__ == "__main__":
    samples = torch.export.Dim("samples", max=1024)
    exported = torch.export.export(Compander(), (torch.zeros(8),), dynamic_shapes=({0: samples},))
    Path(__file__).with_name("model.pte").write_bytes(to_edge(exported).to_executorch().buffer)

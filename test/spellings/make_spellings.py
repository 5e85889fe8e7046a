#!/usr/bin/env python3
"""Exports the spellings that a folder lacks into it, as cases, and packs them all into spellings.tar.gz.

`.ci/full spellings` runs it.
"""

from __future__ import annotations

import argparse
import copy
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import attention
import convolutions
import layers
import spectra
import torch
from archive import read_case, write_archive
from case_writer import Call, export_quietly_and_quickly, lower, write_case
from executorch.exir._serialize._program import deserialize_pte_binary
from spelling import Spelling

import wick

FAMILIES = {
    "activation": layers.ACTIVATIONS,
    "attention": attention.SPELLINGS,
    "convolution": convolutions.SPELLINGS,
    "linear": layers.LINEAR,
    "norm": layers.NORMS,
    "recurrent": layers.RECURRENT,
    "stft": spectra.SPELLINGS,
}


def export(spelling: Spelling) -> Any:
    """The program, in the form that write_case takes."""
    model, inputs, shapes = spelling.model, spelling.calls[0], spelling.dynamic_shapes
    if spelling.exporter != "wick":
        return lower(torch.export.export(model, inputs, dynamic_shapes=shapes), xnnpack=spelling.exporter == "xnnpack")
    with tempfile.TemporaryDirectory() as scratch:
        report = wick.export(model, inputs, Path(scratch) / "model.pte", dynamic_shapes=shapes, verify=False)
        contents = report.path.read_bytes()
    return SimpleNamespace(buffer=contents, executorch_program=deserialize_pte_binary(contents).program)


@torch.no_grad()
def write(spelling: Spelling, name: str, folder: Path) -> None:
    eager = copy.deepcopy(spelling.model)
    calls = [Call(inputs, eager(*inputs)) for inputs in spelling.calls]
    write_case(folder, export(spelling), calls, name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    export_quietly_and_quickly()
    makers = {f"{family}/{name}": make for family, members in FAMILIES.items() for name, make in members.items()}
    for name, make in makers.items():
        if not (folder / name / "case.json").exists():
            print(name, flush=True)
            torch.manual_seed(0)
            write(make(), name, folder / name)
    archive = Path(__file__).with_name("spellings.tar.gz")
    write_archive(archive, (read_case(name, folder / name) for name in sorted(makers)))
    print(f"{archive}: {len(makers)} cases, {archive.stat().st_size // 1024} KB")


if __name__ == "__main__":
    main()

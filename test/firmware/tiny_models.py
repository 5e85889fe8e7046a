#!/usr/bin/env python3
"""Exports the networks of tiny_networks.py, runs them on emulated boards, and holds them to their budgets."""

from __future__ import annotations

import argparse
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import torch
from tiny_networks import CASES, settled

import wick

EMULATE = Path(__file__).parents[2] / "examples/firmware/board/emulate"
BENCHMARKS = ("kws", "vww", "resnet", "ad")
UNITS = {"instructions": ("M instructions", 1e6), "ram": ("RAM, kB", 1e3), "flash": ("flash, kB", 1e3)}

# For a processor and a measure: the budget of each benchmark, and what TFLite Micro with CMSIS-NN takes. Those on the
# M0+ are 1.2 times the count of CMSIS-NN's plain loops.
Figures = tuple[float | None, ...]
NONE: Figures = (None,) * len(BENCHMARKS)
ROWS: dict[tuple[str, str], tuple[Figures, Figures]] = {
    ("cortex-m4", "instructions"): ((6.3, 20, 22, 0.55), (7.84, 24.7, 29.9, 0.58)),
    ("cortex-m4", "ram"): ((20, 62, 48, 6), (24, 102, 56, 3.1)),
    ("cortex-m4", "flash"): ((85, 300, 135, 315), (108, 387, 149, 306)),
    ("cortex-m55", "instructions"): ((1.7, 6.1, 4.6, 0.15), (1.79, 6.42, 4.81, 0.153)),
    ("cortex-m33", "instructions"): ((6.3, 20, 22, 0.55), NONE),
    ("cortex-m0plus", "instructions"): ((34.8, None, 117, None), (29.0, None, 97.5, None)),
    ("rv32imac", "instructions"): (NONE, NONE),
}
# All that the denoisers may do in floats: the transforms, and what goes into them or comes out.
AROUND_FFT = {"mul", "fft_rfft", "abs", "log1p", "fft_irfft", "add"}


class Model:
    """A benchmark takes and gives int8, with channels last. The others are as their authors wrote them."""

    def __init__(self, name: str, folder: Path) -> None:
        torch.manual_seed(0)
        case, is_benchmark = CASES[name], name in BENCHMARKS
        inputs = [case.draw() for _ in range(8)]
        if is_benchmark and len(case.shape) == 4:
            inputs = [x.contiguous(memory_format=torch.channels_last) for x in inputs]
        self.path, x = folder / f"{name}.pte", inputs[0]
        self.report = wick.export(
            settled(case),
            (x,),
            self.path,
            quantize="int8",
            calibration=inputs,
            quantized_io="int8" if is_benchmark else None,
            target="microcontroller",
        )
        program = wick.load(self.path, reference=True)
        if is_benchmark:
            scale, zero_point = program.metadata["forward.quantization"][0]
            x = (x / scale + zero_point).round().clamp(-128, 127).to(torch.int8)
        self.on_host = program(x).numpy()
        in_memory = x.permute(0, 2, 3, 1) if is_benchmark and x.dim() == 4 else x
        self.path.with_suffix(".in").write_bytes(in_memory.contiguous().numpy().tobytes())

    def measure(self, cpu: str, image: Path) -> dict[str, int]:
        self.path.with_suffix(".out").unlink(missing_ok=True)
        said = subprocess.run([EMULATE, cpu, image, self.path], check=True, stdout=subprocess.PIPE, text=True).stdout
        return {name: int(number) for name, number in map(str.split, said.splitlines())}

    def agrees(self, tolerance: float = 0) -> bool:
        """With the last run on a board."""
        wanted = torch.from_numpy(self.on_host).flatten()
        got = torch.frombuffer(bytearray(self.path.with_suffix(".out").read_bytes()), dtype=wanted.dtype)
        return torch.allclose(got, wanted, rtol=0, atol=tolerance)


def print_row(title: str, figures: Figures) -> None:
    print(f"{title:40}", *(f"{'' if figure is None else format(figure, '.3g'):>8}" for figure in figures), flush=True)


def check_benchmarks(images: Path, folder: Path) -> Iterator[tuple[str, bool]]:
    models = {name: Model(name, folder) for name in BENCHMARKS}
    measured: dict[str, list[dict[str, int]]] = {cpu: [] for cpu, _ in ROWS}
    for name, model in models.items():
        yield f"{name} has no float layer", not model.report.float_layers
        for cpu, results in measured.items():
            results.append(model.measure(cpu, images / f"{name}_on_{cpu}.elf"))
            yield f"{name} gives the host's codes on {cpu}", model.agrees()
    print(" " * 40, *(f"{name:>8}" for name in BENCHMARKS))
    for (cpu, measure), (budgets, baseline) in ROWS.items():
        title, unit = UNITS[measure]
        figures = tuple(result[measure] / unit for result in measured[cpu])
        print_row(f"{cpu}, {title}", figures)
        for label, row in (("  budget", budgets), ("  TFLite Micro with CMSIS-NN", baseline)):
            if any(row):
                print_row(label, row)
        for name, figure, budget in zip(BENCHMARKS, figures, budgets, strict=True):
            if budget:
                yield f"{name} is within its budget of {title} on {cpu}", figure <= budget
    print_row("cortex-m4, stack within the RAM, kB", tuple(result["stack"] / 1e3 for result in measured["cortex-m4"]))
    print_row("cortex-m4, M instructions to load", tuple(result["loading"] / 1e6 for result in measured["cortex-m4"]))


def check_others(images: Path, folder: Path) -> Iterator[tuple[str, bool]]:
    for name in (name for name in CASES if name not in BENCHMARKS):
        model, has_fft = Model(name, folder), name.startswith("denoiser")
        result = model.measure("cortex-m4", images / "without_float64.elf")
        print(f"{name} on cortex-m4: {result['instructions']:,} instructions, and an arena of {model.report.arena:,}")
        in_float = {each.layer.split()[0] for each in model.report.float_layers}
        yield f"{name} has no float layer between its ends", in_float <= (AROUND_FFT if has_fft else set())
        yield f"{name} gives the host's results", model.agrees(1e-5 if has_fft else 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="the folder of the images that test/firmware/BUILD makes")
    parser.add_argument("folder", type=Path, help="where the files go")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    verdicts = [
        each for check in (check_benchmarks, check_others) for each in check(arguments.images, arguments.folder)
    ]
    failures = [claim for claim, holds in verdicts if not holds]
    print(
        *(f"FAILED: {claim}\n" for claim in failures),
        f"{len(verdicts) - len(failures)} passed, {len(failures)} failed",
        sep="",
    )
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())

"""Turns measurements into the tables and the chart of docs/performance.md."""

from __future__ import annotations

import math
import re
import statistics
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from contenders import Sample

Race = dict[str, Sample]  # By contender.
Results = dict[int, dict[str, Race]]  # By thread count, then by model.

DELEGATED = ("xnnpack", "int8", "int4")
OPENVINO, ONNX_RUNTIME, MNN, EAGER, ONE_READ = "OpenVINO", "ONNX Runtime", "MNN", "eager PyTorch", "one read"
START, END = "<!-- tools/benchmark/run writes from here -->\n", "<!-- to here -->\n"


@dataclass
class Arithmetic:
    operations: dict[str, int]  # By model.
    peaks: dict[int, float]  # Operations in a millisecond, by thread count.


def wick(variant: str) -> str:
    return f"Wick {variant}"


def executorch(variant: str) -> str:
    return f"ExecuTorch {variant}"


PEERS = (executorch("xnnpack"), OPENVINO, ONNX_RUNTIME, MNN, EAGER)
COLOURS = {2: "#d9480f", 1: "#1c7ed6"}  # By thread count.


def count_of(threads: int) -> str:
    return f"{threads} thread{'s' * (threads != 1)}"


def figure(value: float | None) -> str:
    """Three significant digits, without an exponent."""
    return "" if value is None else f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def ratio(value: float) -> str:
    return f"{value:.2f}\N{MULTIPLICATION SIGN}"


def table(title: str, header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def time_of(race: Race, contender: str) -> str:
    return figure(race[contender].median_ms) if contender in race else ""


def lead_in(race: Race) -> float:
    return min(race[peer].median_ms for peer in PEERS if peer in race) / race[wick("plain")].median_ms


def plain_files(threads: int, races: dict[str, Race], arithmetic: Arithmetic) -> str:
    leads, peak = [lead_in(race) for race in races.values()], arithmetic.peaks[threads]
    rows = []
    notes = [
        f"Over the fastest peer, the geometric mean is **{ratio(statistics.geometric_mean(leads))}**, "
        f"from {ratio(min(leads))} to {ratio(max(leads))}. The peak is {peak / 1e6:.0f} GFLOP/s."
    ]
    for (model, race), lead in zip(races.items(), leads, strict=True):
        ours = race[wick("plain")].median_ms
        share = f"{arithmetic.operations[model] / ours / peak:.0%}"
        rows.append(
            [model, f"**{figure(ours)}**", *(time_of(race, peer) for peer in PEERS), f"**{ratio(lead)}**", share]
        )
        if ONE_READ in race:
            read = race[ONE_READ].median_ms
            notes.append(f"{model} takes {ratio(ours / read)} one read of its weights ({figure(read)} ms).")
        if wick("dynamic") in race:
            notes.append(
                f"With a dynamic length, {model} takes {ratio(race[wick('dynamic')].median_ms / ours)} as long."
            )
    header = ["Model", "Wick", *PEERS, "Wick over the fastest peer", "Of peak"]
    return "\n".join([table(f"Plain files, {count_of(threads)} (ms)", header, rows), *notes, ""]).rstrip() + "\n"


def delegated_files(results: Results) -> str:
    files = [
        (model, variant)
        for model in next(iter(results.values()))
        for variant in DELEGATED
        if all(executorch(variant) in races[model] for races in results.values())
    ]
    if not files:
        return ""
    header, rows, mean = ["File"], [[f"{model}/{variant}"] for model, variant in files], ["Geometric mean"]
    for threads, races in results.items():
        header += [f"Wick, {count_of(threads)}", "ExecuTorch", "Speed-up"]
        leads = []
        for row, (model, variant) in zip(rows, files, strict=True):
            ours, theirs = (races[model][name(variant)].median_ms for name in (wick, executorch))
            leads.append(theirs / ours)
            row += [figure(ours), figure(theirs), ratio(leads[-1])]
        mean += ["", "", f"**{ratio(statistics.geometric_mean(leads))}**"]
    return table("Files that were delegated at export (ms)", header, [*rows, mean])


def start_up(threads: int, races: dict[str, Race], models: Path) -> str:
    header = ["Model", "Wick's first result (ms)", "ExecuTorch's", "File (MiB)", "Wick's peak memory (MiB)"]
    rows = [
        [
            model,
            figure(race[wick("plain")].first_result_ms),
            figure(race[PEERS[0]].first_result_ms) if PEERS[0] in race else "",
            f"{(models / model / 'plain' / 'model.pte').stat().st_size / 2**20:.1f}",
            figure(race[wick("plain")].peak_mib),
        ]
        for model, race in races.items()
    ]
    return table(f"Start-up and memory, {count_of(threads)}", header, rows)


def machine() -> str:
    cpu = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", cpu)
    vectors = "AVX-512" if "avx512f" in cpu else "AVX2" if "avx2" in cpu else "no AVX2"
    peers = {
        "ExecuTorch": "executorch",
        OPENVINO: "openvino",
        ONNX_RUNTIME: "onnxruntime",
        MNN: "mnn",
        "PyTorch": "torch",
    }
    versions = ", ".join(f"{peer} {version(package)}" for peer, package in peers.items())
    return f"Measured on {name[1] if name else 'an unnamed processor'} ({vectors}) against {versions}.\n"


def tables(results: Results, arithmetic: Arithmetic, models: Path) -> str:
    parts = [machine(), *(plain_files(threads, races, arithmetic) for threads, races in results.items())]
    return "\n".join([*parts, delegated_files(results), start_up(*next(iter(results.items())), models)])


def chart(results: Results) -> str:
    """For each model, a bar for each thread count, from a line at 1 to the lead. Its scale is logarithmic."""
    left, level, width, doubling, bar, gap, top = 130, 240, 520, 150, 11, 6, 56
    shapes = [f'<text x="{left}" y="20" font-size="14" font-weight="bold">Speed over the fastest peer</text>']
    for place, threads in enumerate(results):
        x = left + 110 * place
        shapes.append(f'<rect x="{x}" y="31" width="11" height="11" fill="{COLOURS.get(threads, "gray")}"/>')
        shapes.append(f'<text x="{x + 16}" y="41">{count_of(threads)}</text>')
    y = top
    for model in next(iter(results.values())):
        shapes.append(f'<text x="{left - 8}" y="{y + len(results) * bar // 2 + 3}" text-anchor="end">{model}</text>')
        for threads, races in results.items():
            lead = lead_in(races[model])
            start, end = sorted((level, level + round(doubling * math.log2(lead))))
            colour = COLOURS.get(threads, "gray")
            shapes.append(f'<rect x="{start}" y="{y}" width="{end - start}" height="{bar - 2}" fill="{colour}"/>')
            shapes.append(f'<text x="{end + 5}" y="{y + bar - 3}" font-size="10">{ratio(lead)}</text>')
            y += bar
        y += gap
    shapes.append(f'<line x1="{level}" y1="{top - 4}" x2="{level}" y2="{y - gap}" stroke="black"/>')
    size = f'width="{left + width + 70}" height="{y}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])


def write_figures(page: Path, text: str) -> None:
    before, rest = page.read_text().split(START)
    page.write_text(before + START + text + END + rest.split(END)[1])


def write_docs(docs: Path, text: str, results: Results) -> None:
    write_figures(docs / "performance.md", text)
    (docs / "performance.svg").write_text(chart(results))

"""Turns measurements into the tables and the chart of docs/performance.md."""

from __future__ import annotations

import math
import re
import statistics
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from contenders import Sample

Race = dict[str, Sample]  # By contender.
Results = dict[int, dict[str, Race]]  # By thread count, then by model.

DELEGATED = ("xnnpack", "int8", "int4")
ONNX_RUNTIME, EAGER, ONE_READ = "ONNX Runtime", "eager PyTorch", "one read"
START, END = "<!-- tools/benchmark/run writes from here -->\n", "<!-- to here -->\n"


def wick(variant: str) -> str:
    return f"Wick {variant}"


def executorch(variant: str) -> str:
    return f"ExecuTorch {variant}"


PEERS = (executorch("xnnpack"), ONNX_RUNTIME, EAGER)
COLOURS = {wick("plain"): "#d9480f", PEERS[0]: "#1c7ed6", PEERS[1]: "#74b816", PEERS[2]: "#868e96"}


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


def plain_files(threads: int, races: dict[str, Race]) -> str:
    rows, notes = [], []
    for model, race in races.items():
        ours = race[wick("plain")].median_ms
        lead = min(race[peer].median_ms for peer in PEERS if peer in race) / ours
        rows.append([model, f"**{figure(ours)}**", *(time_of(race, peer) for peer in PEERS), f"**{ratio(lead)}**"])
        if ONE_READ in race:
            read = race[ONE_READ].median_ms
            notes.append(f"{model} takes {ratio(ours / read)} one read of its weights ({figure(read)} ms).")
        if wick("dynamic") in race:
            notes.append(
                f"With a dynamic length, {model} takes {ratio(race[wick('dynamic')].median_ms / ours)} as long."
            )
    header = ["Model", "Wick", *PEERS, "Wick over the fastest peer"]
    return "\n".join([table(f"Plain files, {count_of(threads)} (ms)", header, rows), *notes, ""]).rstrip() + "\n"


def delegated_files(results: Results) -> str:
    files = [
        (model, variant)
        for model in next(iter(results.values()))
        for variant in DELEGATED
        if all(executorch(variant) in races[model] for races in results.values())
    ]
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
    peers = {"ExecuTorch": "executorch", "ONNX Runtime": "onnxruntime", "PyTorch": "torch"}
    versions = ", ".join(f"{peer} {version(package)}" for peer, package in peers.items())
    return f"Measured on {name[1] if name else 'an unnamed processor'} ({vectors}) against {versions}.\n"


def tables(results: Results, models: Path) -> str:
    parts = [machine(), *(plain_files(threads, races) for threads, races in results.items())]
    return "\n".join([*parts, delegated_files(results), start_up(*next(iter(results.items())), models)])


def chart(threads: int, races: dict[str, Race]) -> str:
    """A group of bars for each model. Their length is speed, with the fastest at full width."""
    left, width, bar, gap, top = 130, 520, 13, 12, 56
    title = f"Speed at {count_of(threads)}: longer is faster. Labels are median times."
    shapes = [f'<text x="{left}" y="20" font-size="14" font-weight="bold">{title}</text>']
    for place, (name, colour) in enumerate(COLOURS.items()):
        x = left + 150 * place
        shapes.append(f'<rect x="{x}" y="31" width="11" height="11" fill="{colour}"/>')
        shapes.append(f'<text x="{x + 16}" y="41">{name}</text>')
    y = top
    for model, race in races.items():
        times = {name: race[name].median_ms for name in COLOURS if name in race}
        shapes.append(f'<text x="{left - 8}" y="{y + len(times) * bar // 2 + 3}" text-anchor="end">{model}</text>')
        for name, time in times.items():
            length = round(width * min(times.values()) / time)
            shapes.append(f'<rect x="{left}" y="{y}" width="{length}" height="{bar - 2}" fill="{COLOURS[name]}"/>')
            shapes.append(f'<text x="{left + length + 5}" y="{y + bar - 3}" font-size="10">{figure(time)} ms</text>')
            y += bar
        y += gap
    size = f'width="{left + width + 70}" height="{y}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])


def write_docs(docs: Path, text: str, results: Results) -> None:
    page = docs / "performance.md"
    before, rest = page.read_text().split(START)
    page.write_text(before + START + text + END + rest.split(END)[1])
    (docs / "performance.svg").write_text(chart(*next(iter(results.items()))))

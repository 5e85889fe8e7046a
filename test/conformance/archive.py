#!/usr/bin/env python3
"""Packs cases into an archive that the C++ tests read: archive.py OUT.tar.gz PACK...

A pack is a .zip or a folder of cases. Of the operator samples (the packs whose names start with "ops") it takes few
and small ones that together run each operator on each kind of dtype. Of the other packs it takes all but large cases.
In the archive, case.txt replaces case.json; cases.h describes it. The same packs give the same bytes.
"""

from __future__ import annotations

import argparse
import functools
import gzip
import io
import json
import tarfile
import tempfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from check import find_cases

LARGEST_CASE = 70_000  # Bytes, compressed. A larger case is taken only for an operator that nothing else runs.

# Draws of make_ops.py that are interchangeable here, because they take the same paths through an operator.
KINDS = {"f32b": "f32", "f32c": "f32", "f16": "bf16", "c128": "c64", "i8": "i32", "i16": "i32", "u8": "i32"}


@dataclass
class Case:
    name: str
    operators: list[str]
    files: dict[str, bytes]
    cost: int

    @property
    def is_sample(self) -> bool:
        return self.name.startswith("ops")

    @functools.cached_property
    def is_trivial(self) -> bool:
        """The smallest samples are empty or nearly so, and would show little."""
        sizes = [np.load(io.BytesIO(contents)).size for name, contents in self.files.items() if name.endswith(".npy")]
        return min(sizes, default=0) == 0 or max(sizes) < 12

    def features(self) -> set[tuple[str, str]]:
        """What the case covers: its operators, and for a sample also each of them with the kind of its dtype."""
        draw = self.name.rpartition("/")[2]
        kinds = ["any", KINDS.get(draw, draw)] if self.is_sample and self.cost <= LARGEST_CASE else ["any"]
        return {(operator, kind) for operator in self.operators for kind in kinds}


def case_text(case: dict[str, Any]) -> str:
    lines = [f"operator {name}" for name in case["operators"]] + [f"data {file}" for file in case["data_files"]]
    for call in case["calls"]:
        lines += [f"call {call['method']}", *(f"input {file}" for file in call["inputs"])]
        if call.get("refused"):
            lines.append("refused")
        for out in call.get("outputs", []):
            lines.append(f"output {out['file']} {out['rtol']} {out['atol']} {out.get('l2', 0)}" if out else "none")
    return "\n".join(lines) + "\n"


def read_case(name: str, folder: Path) -> Case:
    files = {path.name: path.read_bytes() for path in sorted(folder.iterdir())}
    description = json.loads(files.pop("case.json"))
    files["case.txt"] = case_text(description).encode()
    return Case(name, description["operators"], files, len(zlib.compress(b"".join(files.values()), 1)))


def pick(cases: list[Case]) -> list[Case]:
    """Covers every feature with its cheapest case, the rarest first, because that case may bring the others along."""
    picked = {case.name: case for case in cases if not case.is_sample and case.cost <= LARGEST_CASE}
    covered = {feature for case in picked.values() for feature in case.features()}
    providers: dict[tuple[str, str], list[Case]] = {}
    for case in cases:
        for feature in case.features():
            providers.setdefault(feature, []).append(case)
    for feature in sorted(providers, key=lambda feature: (len(providers[feature]), feature)):
        if feature not in covered:
            cheapest = min(providers[feature], key=lambda case: (case.is_trivial, case.cost))
            picked[cheapest.name] = cheapest
            covered |= cheapest.features()
    return [picked[name] for name in sorted(picked)]


def write_archive(path: Path, cases: Iterable[Case]) -> None:
    tar = io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for case in cases:
            for name, contents in case.files.items():
                entry = tarfile.TarInfo(f"{case.name}/{name}")
                entry.size = len(contents)
                archive.addfile(entry, io.BytesIO(contents))
    path.write_bytes(gzip.compress(tar.getvalue(), mtime=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("packs", type=Path, nargs="+")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cases = [read_case(name, folder) for name, folder in find_cases(args.packs, Path(scratch), "").items()]
    picked = pick(cases)
    write_archive(args.out, picked)
    print(f"{args.out}: {len(picked)} of {len(cases)} cases, {args.out.stat().st_size // 1024} KB")


if __name__ == "__main__":
    main()

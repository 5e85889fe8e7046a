#!/usr/bin/env python3
"""Runs undelegated cases on an emulated Cortex-M4, many to each start of QEMU. Needs only numpy.

Besides PyTorch's results, a case must load into exactly the arena that wick_arena_size prints and no smaller one, write
nothing past it, and keep within the stack limit. test/firmware/case_runner.c is the other end of the two streams, which
consist of 32-bit words and of blobs that start with their size.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from check import difference, find_cases

EMULATE = Path(__file__).parents[2] / "examples/firmware/board/emulate"
BOARD_MEMORY = 16 * 2**20
STACK_LIMIT = 4096
CASES_PER_START = 250

_NAMES = {0: "u1", 1: "i1", 2: "i2", 3: "i4", 4: "i8", 5: "f2", 6: "f4", 7: "f8", 9: "c8", 10: "c16", 11: "?", 15: "V2"}
DTYPES = {number: np.dtype(name) for number, name in (_NAMES | {27: "u2", 28: "u4", 29: "u8"}).items()}
NUMBERS = {dtype: number for number, dtype in DTYPES.items()}


def words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}I", *numbers)


def blob(contents: bytes) -> bytes:
    return words(len(contents)) + contents


class Results:
    """Raises EOFError where the board stopped."""

    def __init__(self, contents: bytes) -> None:
        self._rest = memoryview(contents)

    def _take(self, size: int) -> bytes:
        if size > len(self._rest):
            raise EOFError
        taken, self._rest = self._rest[:size], self._rest[size:]
        return bytes(taken)

    def word(self) -> int:
        return int.from_bytes(self._take(4), "little")

    def blob(self) -> bytes:
        return self._take(self.word())

    def refusal(self) -> str | None:
        status, message = self.word(), self.blob().decode(errors="replace")
        return message if status else None

    def array(self) -> np.ndarray:
        dtype = DTYPES.get(self.word(), np.dtype("V1"))
        sizes, strides = (np.frombuffer(self.blob(), "<i4").astype(int) for _ in range(2))
        data = self.blob()
        if not data or len(data) != sizes.prod() * dtype.itemsize:
            return np.empty(tuple(sizes), dtype)
        return np.ndarray(tuple(sizes), dtype, data, strides=tuple(strides * dtype.itemsize))


@dataclass
class Outcome:
    verdict: str  # passed, too large, error, wrong, stack or crash.
    detail: str = ""
    stack: int = 0


class Case:
    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder = name, folder
        description = json.loads((folder / "case.json").read_text())
        self.is_delegated = bool(description["delegates"])
        self.calls: list[dict[str, Any]] = description["calls"]
        self.files = [folder / file for file in ["model.pte", *description["data_files"]]]
        self.arena_size = 0

    def measure(self, tool: Path) -> Outcome | None:
        """An outcome if the case cannot go to the board."""
        done = subprocess.run([tool, *self.files], capture_output=True, text=True)
        if done.returncode:
            return Outcome("error", done.stderr.strip())
        self.arena_size = int(done.stdout)
        inputs = max(sum((self.folder / file).stat().st_size for file in call["inputs"]) for call in self.calls)
        needed = self.arena_size + inputs + sum(file.stat().st_size for file in self.files) + 4096
        return Outcome("too large") if needed > BOARD_MEMORY else None

    def wanted(self, call: dict[str, Any]) -> list[np.ndarray | None]:
        return [np.load(self.folder / output["file"]) if output else None for output in call.get("outputs", [])]

    def stream(self) -> Iterator[bytes]:
        yield words(self.arena_size, len(self.files))
        yield from (blob(file.read_bytes()) for file in self.files)
        yield words(len(self.calls))
        for call in self.calls:
            yield blob(call["method"].encode() + b"\0") + words(len(call["inputs"]))
            for array in (np.load(self.folder / file) for file in call["inputs"]):
                yield words(NUMBERS[array.dtype]) + blob(words(*array.shape)) + blob(array.tobytes())
            yield blob(bytes(0 if want is None else want.itemsize for want in self.wanted(call)))

    def faults(self, results: Results) -> Iterator[tuple[str, str]]:
        """Reads all that the case wrote but its stack depth."""
        if (needed := results.word()) != self.arena_size:
            yield "wrong", f"given one byte less than {self.arena_size}, the board asked for {needed}"
        if (refusal := results.refusal()) is not None:
            yield "error", refusal
        for i, call in enumerate(self.calls):
            refusal = results.refusal()
            if call.get("refused") and not refusal:
                yield "wrong", f"call {i} must be refused, with a message"
            elif refusal is not None and not call.get("refused"):
                yield "error", refusal
            for k, want in enumerate(self.wanted(call) if refusal is None else []):
                got, limits = results.array(), call["outputs"][k]
                if want is not None and (
                    found := difference(got, want, limits["rtol"], limits["atol"], limits.get("l2"))
                ):
                    yield "wrong", f"call {i}, output {k}: {found}"
        if results.word():
            yield "wrong", "it wrote past the arena"

    def judge(self, results: Results) -> Outcome:
        faults, stack = list(self.faults(results)), results.word()
        if stack > STACK_LIMIT:
            faults.append(("stack", f"{stack} bytes"))
        verdict, detail = faults[0] if faults else ("passed", "")
        return Outcome(verdict, detail, stack)


def emulate(image: Path, cases: list[Case], timeout: float) -> list[Outcome]:
    """The outcomes of the first few cases: up to one that stops the board, or of all."""
    with tempfile.TemporaryDirectory() as scratch:
        stream, written = Path(scratch, "cases"), Path(scratch, "cases.out")
        stream.write_bytes(b"".join(part for case in cases for part in case.stream()))
        written.touch()
        try:
            done = subprocess.run([EMULATE, "cortex-m4", image, stream], capture_output=True, timeout=timeout)
            end = f"exit {done.returncode}: {(done.stdout + done.stderr).decode(errors='replace').strip()}"
        except subprocess.TimeoutExpired:
            end = f"over {timeout} s"
        results = Results(written.read_bytes())
    outcomes = []
    with contextlib.suppress(EOFError):
        for case in cases:
            outcomes.append(case.judge(results))
        return outcomes
    return [*outcomes, Outcome("crash", end)]


def run_batch(cases: list[Case], args: argparse.Namespace) -> dict[str, Outcome]:
    outcomes = {case.name: outcome for case in cases if (outcome := case.measure(args.arena_size))}
    while left := [case for case in cases if case.name not in outcomes]:
        outcomes |= zip((case.name for case in left), emulate(args.image, left, args.timeout), strict=False)
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("image", type=Path, help="case_runner.elf")
    parser.add_argument("arena_size", type=Path, help="the wick_arena_size binary")
    parser.add_argument("sources", type=Path, nargs="+", help="packs (.zip) or folders of cases")
    parser.add_argument("--only", default="", metavar="REGEX", help="cases whose name matches")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--timeout", type=float, default=900, help="for each start of QEMU")
    args = parser.parse_args()

    outcomes: dict[str, Outcome] = {}
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        found = [Case(name, folder) for name, folder in find_cases(args.sources, Path(scratch), args.only).items()]
        cases = [case for case in found if not case.is_delegated]
        batches = [cases[at : at + CASES_PER_START] for at in range(0, len(cases), CASES_PER_START)]
        for batch in pool.map(lambda batch: run_batch(batch, args), batches):
            outcomes |= batch
            for name, outcome in batch.items():
                if outcome.verdict != "passed":
                    print(f"{outcome.verdict}\t{name}\t{outcome.detail}", flush=True)
    verdicts = Counter(outcome.verdict for outcome in outcomes.values())
    passed, too_large = verdicts.pop("passed", 0), verdicts.pop("too large", 0)
    print(f"left out: {len(found) - len(cases)} delegated, {too_large} too large for the board")
    if outcomes:
        deepest = max(outcomes, key=lambda name: outcomes[name].stack)
        print(f"deepest stack: {outcomes[deepest].stack} bytes, of at most {STACK_LIMIT}, in {deepest}")
    print(f"{passed} passed, {sum(verdicts.values())} failed")
    return 0 if passed and not verdicts else 1


if __name__ == "__main__":
    sys.exit(main())

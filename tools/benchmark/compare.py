"""Runs whole models in Wick and its peers, in turns, and reports the times."""

from __future__ import annotations

import argparse
import copy
import gc
import re
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import contenders
import make_models
import other_models
import report
import torch
from case_writer import export_quietly_and_quickly
from contenders import COOLING_SECONDS, Case, Contender, Sample
from report import EAGER, MNN, ONE_READ, ONNX_RUNTIME, OPENVINO, Results
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

VARIANTS = ("plain", "dynamic", *report.DELEGATED)
ONNX_READERS = {OPENVINO: contenders.open_vino, ONNX_RUNTIME: contenders.onnx_runtime, MNN: contenders.mnn}
STARTS = 3  # How often ExecuTorch's first result is timed.
# Their floor is one read of their weights.
DECODERS = (make_models.smollm2_decode.__name__,)


def entrants(
    runner: Path, folder: Path, model: torch.nn.Module, threads: int, times_start: bool
) -> dict[str, Callable[[], Contender]]:
    cases = {variant: Case(folder / variant) for variant in VARIANTS if (folder / variant / "case.json").exists()}
    found: dict[str, Callable[[], Contender]] = {}
    for variant, case in cases.items():
        found[report.wick(variant)] = partial(contenders.Wick, runner, case, threads)
        if variant in report.DELEGATED:
            starts = STARTS if variant == "xnnpack" and times_start else 0
            found[report.executorch(variant)] = partial(contenders.ExecuTorch, case, threads, starts)
    if (folder / "model.onnx").exists():
        for name, start in ONNX_READERS.items():
            found[name] = partial(start, cases["plain"], threads)
    found[EAGER] = lambda: contenders.eager(cases["plain"], copy.deepcopy(model))
    if folder.name in DECODERS:
        found[ONE_READ] = partial(contenders.OneRead, folder / "plain" / "model.pte")
    return found


def middle(samples: list[Sample]) -> Sample:
    def of(values: list[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return statistics.median(known) if known else None

    return Sample(
        statistics.median(sample.median_ms for sample in samples),
        of([sample.first_result_ms for sample in samples]),
        of([sample.peak_mib for sample in samples]),
    )


def race(title: str, starters: dict[str, Callable[[], Contender]], rounds: int, seconds: float) -> dict[str, Sample]:
    """Contenders take turns, so that a change in the machine's speed falls on all alike."""
    ready: dict[str, Contender] = {}
    for name, start in starters.items():
        try:
            ready[name] = start()
        except Exception as error:
            if name not in ONNX_READERS:
                raise
            print(f"{title}: {name} cannot run it: {str(error)[:200]}", file=sys.stderr)
            continue
        if difference := ready[name].difference:
            print(f"{title}: {name} differs from PyTorch: {difference}", file=sys.stderr)
        time.sleep(COOLING_SECONDS)
    samples: dict[str, list[Sample]] = {name: [] for name in ready}
    for _ in range(rounds):
        for name, contender in ready.items():
            samples[name].append(contender.sample(seconds))
            time.sleep(COOLING_SECONDS)
    results = {name: middle(taken) for name, taken in samples.items()}
    times = ", ".join(f"{name} {report.figure(sample.median_ms)}" for name, sample in results.items())
    print(f"{title}: {times} ms", file=sys.stderr, flush=True)
    return results


def operations_of(model: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> int:
    """Those of its products and convolutions, as they are defined. PyTorch's fused kernels would hide some."""
    with (
        torch.backends.mkldnn.flags(enabled=False),
        sdpa_kernel(SDPBackend.MATH),
        FlopCounterMode(display=False) as counter,
    ):
        copy.deepcopy(model)(*inputs)
    return int(counter.get_total_flops())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runner", type=Path, help="the executor_runner binary")
    parser.add_argument("models", type=Path, help="where exported models are kept; missing ones are exported")
    parser.add_argument("--only", default="", metavar="REGEX", help="these models; prints, and leaves the docs alone")
    parser.add_argument("--threads", type=int, nargs="+", default=[2, 1])
    parser.add_argument("--rounds", type=int, default=5, help="turns for each contender")
    parser.add_argument("--seconds", type=float, default=0.25, help="the least length of a turn")
    args = parser.parse_args()

    export_quietly_and_quickly()
    torch.set_grad_enabled(False)
    builds = [build for build in [*make_models.MODELS, *other_models.MODELS] if re.search(args.only, build.__name__)]
    builds.append(other_models.matrix_product)
    for build in builds:
        if build in make_models.MODELS:
            make_models.write_missing(build, args.models, onnx=True)
        else:
            other_models.write_missing(build, args.models)

    operations = {}
    results: Results = {threads: {} for threads in args.threads}
    for number, build in enumerate(builds, 1):
        torch.manual_seed(0)
        model, inputs = build()
        operations[build.__name__] = operations_of(model.eval(), inputs)
        for threads in args.threads:
            gc.collect()
            contenders.use_threads(threads)
            title = f"[{number}/{len(builds)}] {build.__name__}, {report.count_of(threads)}"
            starters = entrants(args.runner, args.models / build.__name__, model, threads, threads == args.threads[0])
            results[threads][build.__name__] = race(title, starters, args.rounds, args.seconds)

    products = {threads: races.pop(builds[-1].__name__) for threads, races in results.items()}
    least_ms = {threads: min(sample.median_ms for sample in race.values()) for threads, race in products.items()}
    peaks = {threads: operations[builds[-1].__name__] / ms for threads, ms in least_ms.items()}
    tables = report.tables(results, report.Arithmetic(operations, peaks), args.models)
    print(tables)
    if not args.only:
        report.write_docs(Path(__file__).parents[2] / "docs", tables, results)


if __name__ == "__main__":
    main()

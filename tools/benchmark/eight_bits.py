"""Models in int8, in Wick and its peers."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import contenders
import make_models
import onnx
import report
import torch
from compare import race
from contenders import Case, Contender
from onnxruntime import quantization

import wick

Build = Callable[[], make_models.Model]

MODELS = [make_models.resnet18, make_models.mobilenet_v2, make_models.minilm, make_models.whisper_encoder]
OURS, DELEGATED, FLOAT = "Wick", "Wick, ExecuTorch's file", "Wick in float, without Winograd"
PEERS = ("ExecuTorch", report.ONNX_RUNTIME)


def write_files(build: Build, folder: Path) -> None:
    """Adds two cases to those of make_models.py: for wick.export, and for ONNX Runtime's own quantization."""
    torch.manual_seed(0)
    model, inputs = build()
    is_dynamic, source = make_models.INT8[build], folder / "model.onnx"
    for copy in (folder / "wick_int8", folder / "onnx_int8" / "case"):
        shutil.copytree(folder / "plain", copy, ignore=shutil.ignore_patterns("*.pte"), dirs_exist_ok=True)
        case = json.loads((copy / "case.json").read_text())
        case["calls"][0]["outputs"][0].update(atol=1e9, l2=0.5)  # The table gives the error.
        (copy / "case.json").write_text(json.dumps(case))
    if is_dynamic:
        quantization.quantize_dynamic(source, folder / "onnx_int8/model.onnx", ["MatMul", "Gemm"], per_channel=True)
    else:
        names = [each.name for each in onnx.load(source, load_external_data=False).graph.input]
        batches = iter([dict(zip(names, (each.numpy() for each in inputs), strict=True))])
        reader = SimpleNamespace(get_next=partial(next, batches, None))
        options = {"per_channel": True, "activation_type": quantization.QuantType.QUInt8}  # Its fastest on x86.
        quantization.quantize_static(source, folder / "onnx_int8/model.onnx", reader, **options)
    scheme = {"quantize": "dynamic-int8"} if is_dynamic else {"quantize": "int8", "calibration": [inputs]}
    wick.export(model.eval(), inputs, folder / "wick_int8/model.pte", verify=False, **scheme)


def error_of(got: object, case: Case) -> str:
    want = torch.from_numpy(case.expected(0))
    return f"{float((torch.as_tensor(got) - want).norm() / want.norm()):.3f}"


def table(runner: Path, models: Path, only: str, threads: int, rounds: int) -> str:
    contenders.use_threads(threads)
    rows = []
    for build in (build for build in MODELS if re.search(only, build.__name__)):
        folder = models / build.__name__
        make_models.write_missing(build, models, onnx=True)
        if not (folder / "wick_int8/model.pte").exists():
            write_files(build, folder)
        ours, theirs = Case(folder / "wick_int8"), contenders.onnx_runtime(Case(folder / "onnx_int8/case"), threads)
        starters: dict[str, Callable[[], Contender]] = {
            OURS: partial(contenders.Wick, runner, ours, threads),
            DELEGATED: partial(contenders.Wick, runner, Case(folder / "int8"), threads),
            FLOAT: partial(contenders.Wick, runner, Case(folder / "plain"), threads, skip="winograd"),
            PEERS[0]: partial(contenders.ExecuTorch, Case(folder / "int8"), threads, 0),
            PEERS[1]: lambda ready=theirs: ready,  # type: ignore[misc]
        }
        times = race(build.__name__, starters, rounds, 0.25)
        lead = min(times[peer].median_ms for peer in PEERS) / times[OURS].median_ms
        errors = [error_of(got, ours) for got in (wick.load(ours.folder / "model.pte")(*ours.inputs(0)), theirs.call())]
        name = f"{build.__name__}, {'dynamic' if make_models.INT8[build] else 'static'}"
        rows.append([name, *(report.time_of(times, each) for each in starters), f"**{report.ratio(lead)}**", *errors])
    header = ["Model", OURS, DELEGATED, FLOAT, *PEERS, "Over the faster peer", "Wick's error", "ONNX Runtime's"]
    return report.table(f"int8, {report.count_of(threads)} (ms)", header, rows)

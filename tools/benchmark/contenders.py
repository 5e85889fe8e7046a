"""The runtimes that are compared. Each is checked against PyTorch's outputs before it is timed."""

from __future__ import annotations

import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import check
import MNN
import numpy as np
import onnx
import onnxruntime
import openvino
import torch
from executorch.extension.pybindings import portable_lib
from executorch.kernels import quantized  # noqa: F401 (it registers the operators of quantized files)
from executorch.runtime import Runtime

MIN_CALLS = 3
# Idle thread pools spin for a while, which would slow whoever comes next.
COOLING_SECONDS = 0.1


@dataclass
class Sample:
    """One turn of a contender."""

    median_ms: float
    first_result_ms: float | None = None
    peak_mib: float | None = None


class Contender(Protocol):
    difference: str | None  # From PyTorch's outputs, if that is over the case's tolerance.

    def sample(self, seconds: float) -> Sample: ...


class Case:
    """A folder that make_models.py wrote. Its last call is the one that is timed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.calls: list[dict[str, Any]] = json.loads((folder / "case.json").read_text())["calls"]

    def inputs(self, call: int) -> list[np.ndarray]:
        return [np.load(self.folder / name) for name in self.calls[call]["inputs"]]

    def expected(self, call: int) -> np.ndarray:
        return np.load(self.folder / self.calls[call]["outputs"][0]["file"])

    def difference(self, call: int, got: Any) -> str | None:
        output, want = self.calls[call]["outputs"][0], self.expected(call)
        return check.difference(np.asarray(got), want, output["rtol"], output["atol"], output.get("l2"))


class Wick:
    """executor_runner, in a process of its own, so that its start-up and memory are its own too."""

    def __init__(self, runner: Path, case: Case, threads: int, skip: str = "") -> None:
        self.command = ["env", f"WICK_SKIP={skip}", str(runner.resolve()), f"--cpu_threads={threads}"]
        self.case = case
        verdict, detail = check.run_case(self.command, case.folder, timeout=600)
        if verdict != "passed":
            raise SystemExit(f"Wick fails {case.folder}: {verdict}: {detail}")
        self.difference: str | None = None
        self.estimate_ms = self.execute(MIN_CALLS).median_ms

    def execute(self, calls: int) -> Sample:
        flags = ["--inputs=" + ",".join(self.case.calls[-1]["inputs"]), f"--num_executions={calls + 1}"]
        command = [*self.command, "--print_output=none", *flags]
        report = subprocess.run(command, cwd=self.case.folder, capture_output=True, text=True, check=True).stdout
        figures = {name: float(value) for name, value in re.findall(r"^([\w ]+): +([\d.]+)", report, re.MULTILINE)}
        return Sample(figures["median"], figures["first result"], figures["peak memory"])

    def sample(self, seconds: float) -> Sample:
        return self.execute(max(MIN_CALLS, round(1000 * seconds / self.estimate_ms)))


class InProcess:
    """A peer that is called from Python. `run` takes the inputs and gives the first output."""

    def __init__(self, case: Case, run: Callable[..., Any], convert: Callable[[Any], Any]) -> None:
        inputs = [[convert(array) for array in case.inputs(call)] for call in range(len(case.calls))]
        self.difference: str | None = None
        for call, given in enumerate(inputs):
            self.difference = case.difference(call, run(*given)) or self.difference
        self.call = lambda: run(*inputs[-1])

    def sample(self, seconds: float) -> Sample:
        return Sample(median_ms(self.call, seconds))


def median_ms(call: Callable[[], Any], seconds: float) -> float:
    call()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < MIN_CALLS or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def use_threads(threads: int) -> None:
    """No ExecuTorch method may be alive: each holds on to the pool that it was loaded with."""
    torch.set_num_threads(threads)
    portable_lib._unsafe_reset_threadpool(threads)


def load_executorch(case: Case) -> Callable[..., Any]:
    method = Runtime.get().load_program(case.folder / "model.pte").load_method("forward")
    return lambda *inputs: method.execute(inputs)[0]


def executorch_first_result_ms(case: Case, threads: int) -> float:
    """Like Wick's, it is timed in a new process, which has no memory to reuse."""
    script = Path(__file__).with_name("executorch_first_result.py")
    command = [sys.executable, str(script), str(threads), "model.pte", *case.calls[-1]["inputs"]]
    return float(subprocess.run(command, cwd=case.folder, capture_output=True, text=True, check=True).stdout)


class ExecuTorch(InProcess):
    """Starting Python takes seconds, so only the first `starts` turns time a first result."""

    def __init__(self, case: Case, threads: int, starts: int) -> None:
        super().__init__(case, load_executorch(case), torch.from_numpy)
        self.first_results = (executorch_first_result_ms(case, threads) for _ in range(starts))

    def sample(self, seconds: float) -> Sample:
        sample = super().sample(seconds)
        sample.first_result_ms = next(self.first_results, None)
        return sample


def onnx_runtime(case: Case, threads: int) -> InProcess:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(case.folder.parent / "model.onnx", options)
    names = [each.name for each in session.get_inputs()]
    return InProcess(case, lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))[0], np.asarray)


def open_vino(case: Case, threads: int) -> InProcess:
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    request = openvino.Core().compile_model(case.folder.parent / "model.onnx", "CPU", settings).create_infer_request()
    return InProcess(case, lambda *inputs: request.infer(inputs, share_inputs=True, share_outputs=True)[0], np.asarray)


def mnn(case: Case, threads: int) -> InProcess:
    source, converted = case.folder.parent / "model.onnx", case.folder.parent / "model.mnn"
    if not converted.exists():
        # MNN's own command would also report on its use.
        convert = [sys.executable, "-c", "import sys, _tools; _tools.mnnconvert(sys.argv)", "-f", "ONNX"]
        subprocess.run([*convert, "--modelFile", source, "--MNNModel", converted], capture_output=True, check=True)
    graph = onnx.load(source, load_external_data=False).graph
    names = [each.name for each in graph.input], [graph.output[0].name]
    manager = MNN.nn.create_runtime_manager(({"backend": 0, "precision": "high", "numThread": threads},))
    module = MNN.nn.load_module_from_file(str(converted), *names, runtime_manager=manager, shape_mutable=False)

    def variable(array: np.ndarray) -> Any:
        dtype, array = (MNN.expr.float, array) if array.dtype == np.float32 else (MNN.expr.int, array.astype(np.int32))
        return MNN.expr.const(array, list(array.shape), MNN.expr.NCHW, dtype)

    def run(*inputs: Any, _: Any = manager) -> Any:
        result = MNN.expr.convert(module.forward(list(inputs))[0], MNN.expr.NCHW)
        return result.read().copy()

    return InProcess(case, run, variable)


def eager(case: Case, model: torch.nn.Module) -> InProcess:
    return InProcess(case, model, torch.from_numpy)


class OneRead:
    """Reads as many bytes as a file has, once: the least that decoding a token can cost."""

    def __init__(self, file: Path) -> None:
        self.difference: str | None = None
        self.weights = torch.ones(file.stat().st_size // 4)

    def sample(self, seconds: float) -> Sample:
        return Sample(median_ms(self.weights.sum, seconds))

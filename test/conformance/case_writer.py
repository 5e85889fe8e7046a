"""Exports a PyTorch module with the stock ExecuTorch exporter and saves it as a case (see docs/testing.md)."""

from __future__ import annotations

import copy
import functools
import json
import logging
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch._export.utils
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from torch.utils._pytree import tree_leaves

# (rtol, atol) by output dtype. Every other dtype must match exactly.
TOLERANCES = {
    torch.float16: (4e-3, 4e-3),
    torch.bfloat16: (3e-2, 3e-2),
    torch.float32: (1e-4, 2e-5),
    torch.complex64: (1e-4, 2e-5),
    torch.float64: (1e-7, 1e-9),
    torch.complex128: (1e-7, 1e-9),
}


class Assembly(torch.nn.Module):
    """The base of modules that are a function of some parts: layers, parameters or buffers."""

    def __init__(self, function: Callable[..., Any], **parts: torch.nn.Module | torch.Tensor) -> None:
        super().__init__()
        self.function, self.names = function, list(parts)
        for name, part in parts.items():
            if isinstance(part, (torch.nn.Module, torch.nn.Parameter)):
                setattr(self, name, part)
            else:
                self.register_buffer(name, part)


@dataclass
class Call:
    """One call on the loaded program. `outputs=None` means that the call must be refused."""

    inputs: Sequence[Any]
    outputs: Any
    method: str = "forward"
    rtol: float | None = None
    atol: float | None = None
    l2: float | None = None


def export_quietly_and_quickly() -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    # PyTorch lists its composite operators anew for each export, which is half of the time of a small one.
    scan = torch._export.utils._collect_all_valid_cia_ops_for_namespace
    torch._export.utils._collect_all_valid_cia_ops_for_namespace = functools.cache(scan)


def lower(
    programs: Any, xnnpack: bool = False, backend_config: Any = None, keep_graph: bool = False, **options: Any
) -> Any:
    """Lowers one exported program, or a dict of them by method name, with the IR validity check off.

    With `keep_graph`, the result's `edge` is the graph that was serialized, which PyTorch can run.
    """
    if xnnpack:
        from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

        options.setdefault("partitioner", [XnnpackPartitioner()])
    options.setdefault("compile_config", EdgeCompileConfig(_check_ir_validity=False))
    edge = to_edge_transform_and_lower(programs, **options)
    graph = copy.deepcopy(edge.exported_program()) if keep_graph else None
    lowered = edge.to_executorch(backend_config)
    lowered.edge = graph
    return lowered


def to_numpy(value: Any) -> np.ndarray:
    """Row-major array; bfloat16 becomes two opaque bytes, which is how ml_dtypes saves it."""
    if not isinstance(value, torch.Tensor):
        return np.asarray(value)
    tensor = value.detach().resolve_conj().resolve_neg().contiguous()
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view("V2")
    return tensor.numpy()


def write_case(folder: Path, lowered: Any, calls: Sequence[Call], about: str) -> None:
    """Writes model.pte, any .ptd, the tensors and case.json. `lowered` is what `lower` returns."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.pte").write_bytes(lowered.buffer)
    if hasattr(lowered, "write_tensor_data_to_file"):
        lowered.write_tensor_data_to_file(str(folder))
    describe_case(folder, lowered.executorch_program.execution_plan, calls, about)


def describe_case(folder: Path, plans: Sequence[Any], calls: Sequence[Call], about: str) -> None:
    """Writes the tensors and case.json beside a model.pte, whose methods are `plans`."""

    def save(name: str, value: Any) -> str:
        np.save(folder / name, to_numpy(value))
        return name

    def describe(index: int, call: Call) -> dict[str, Any]:
        inputs = [save(f"{index}.in{i}.npy", v) for i, v in enumerate(tree_leaves(call.inputs))]
        entry: dict[str, Any] = {"method": call.method, "inputs": inputs}
        if call.outputs is None:
            return entry | {"refused": True}
        outputs: list[dict[str, Any] | None] = []
        for i, value in enumerate(tree_leaves(call.outputs)):
            if value is None:
                outputs.append(None)
                continue
            dtype = torch.float64 if isinstance(value, float) else getattr(value, "dtype", None)
            rtol, atol = TOLERANCES.get(dtype, (0.0, 0.0))
            if dtype in TOLERANCES:
                rtol, atol = max(rtol, call.rtol or 0), max(atol, call.atol or 0)
            limits = {"rtol": rtol, "atol": atol} | ({"l2": call.l2} if call.l2 else {})
            outputs.append({"file": save(f"{index}.out{i}.npy", value)} | limits)
        return entry | {"outputs": outputs}

    case = {
        "about": about,
        "operators": sorted({f"{o.name}.{o.overload}".rstrip(".") for p in plans for o in p.operators}),
        "delegates": sorted({d.id for p in plans for d in p.delegates}),
        "data_files": sorted(f.name for f in folder.glob("*.ptd")),
        "calls": [describe(i, call) for i, call in enumerate(calls)],
    }
    (folder / "case.json").write_text(json.dumps(case, indent=1))

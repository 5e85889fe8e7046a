#!/usr/bin/env python3
"""Writes PyTorch's schema of each operator that NAMES lists, one a line: write_schemas.py NAMES OUT"""

from __future__ import annotations

import importlib
import importlib.resources
import re
import runpy
import sys
from pathlib import Path
from typing import Any

import torch

# Importing these declares the operators that are not ATen's.
DECLARING_MODULES = [
    "executorch.exir.passes._quant_patterns_and_replacements",
    "executorch.exir.passes.dim_order_ops_registry",
    "executorch.exir.passes.executorch_prim_ops_registry",
    "executorch.extension.llm.custom_ops.custom_ops",
    "executorch.kernels.quantized",
    "torchvision",
]
# Its files are run by their paths, because importing the package would need Wick's shared library.
EXPORTER = Path(__file__).parents[2] / "bindings/python/wick/_export"
_libraries: list[Any] = []  # A declaration lasts as long as its library.

# ExecuTorch's runtime has these, but PyTorch is never told of them.
ALLCLOSE = "Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=False, bool dummy_param=False"
UNDECLARED = {
    "aten::allclose.Tensor": f"({ALLCLOSE}) -> Tensor",
    "aten::allclose.out": f"({ALLCLOSE}, *, Tensor(a!) out) -> Tensor(a!)",
    "executorch_prim::et_copy_index.tensor": "(Tensor(a!) stack, Tensor item, int index) -> ()",
    "executorch_prim::et_view.default": "(Tensor self, int[] size) -> Tensor",
    "executorch_prim::floordiv.int": "(int a, int b) -> int",
    "executorch_prim::mod.int": "(int a, int b) -> int",
}


def declare_operators() -> None:
    importlib.import_module("executorch.extension.pybindings.portable_lib")  # The modules' libraries link to it.
    for module in DECLARING_MODULES:
        importlib.import_module(module)
    for name in ("int8_operators", "recurrent_operators", "require_operator", "signal_operators", "weights/operators"):
        _libraries.append(runpy.run_path(str(EXPORTER / f"{name}.py"))["library"])
    _libraries.append(runpy.run_path(str(EXPORTER / "vision_operators.py"))["declare"]())
    _libraries.append(cortex_m_library())


def cortex_m_library() -> Any:
    """From the backend's own list. Importing it would need Arm's TOSA tools."""
    library = torch.library.Library("cortex_m", "FRAGMENT")
    listing = importlib.resources.files("executorch") / "backends/cortex_m/ops/operators.yaml"
    for schema in re.findall(r"^- func: cortex_m::(.*)", listing.read_text(), re.MULTILINE):
        library.define(schema)
    return library


def overloads_of(name: str) -> dict[str, Any]:
    """The schemas of every overload of an operator such as "aten::add.out", by full name."""
    base = name.partition(".")[0]
    return {f"{base}.{s.overload_name}".rstrip("."): s for s in torch._C._jit_get_schemas_for_operator(base)}


def find_schema(name: str) -> Any:
    if name in UNDECLARED:
        return torch._C.parse_schema(name.removesuffix(".default") + UNDECLARED[name])
    return overloads_of(name).get(name)


def main() -> None:
    names, out = map(Path, sys.argv[1:])
    declare_operators()
    lines = [f"# Written by write_schemas.py from PyTorch {torch.__version__.partition('+')[0]}."]
    for name in names.read_text().split():
        if schema := find_schema(name):
            lines.append(f"{name}({str(schema).partition('(')[2]}")
        else:
            print(f"{name} has no schema", file=sys.stderr)
    out.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()

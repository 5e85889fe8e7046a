"""Runs .pte programs, which needs only NumPy, and exports PyTorch models to them, which needs the extra [export]."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from . import _c_api
from ._errors import Error, ExportError, InputError
from ._program import Program, Signature, load
from ._values import ValueInfo

if TYPE_CHECKING:
    from ._export import ExportReport as ExportReport
    from ._export import NarrowInt64Pass as NarrowInt64Pass
    from ._export import export as export

__all__ = ["Error", "ExportError", "InputError", "Program", "Signature", "ValueInfo", "load"]
__version__: str = _c_api.library.wick_version().decode()

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Imports PyTorch, which takes seconds, only for those who export."""
        if name not in ("export", "ExportReport", "NarrowInt64Pass"):
            raise AttributeError(f"module 'wick' has no attribute {name!r}")
        try:
            return getattr(importlib.import_module("._export", __name__), name)
        except ModuleNotFoundError as error:
            raise ImportError(f"wick.{name} needs {error.name}: install Wick with its extra, wick[export]") from error

"""Runs .pte programs, chats and transcribes, which need only NumPy. Exporting needs the extra [export]."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from . import _c_api
from ._errors import Error, ExportError, InputError

if TYPE_CHECKING:
    from ._export import ExportReport as ExportReport
    from ._export import NarrowInt64Pass as NarrowInt64Pass
    from ._export import export as export
    from ._program import Program, Signature, load
    from ._tasks import Chat, Message, Reply, Segment, Tokenizer, Transcriber
    from ._values import ValueInfo

__all__ = [
    "Chat",
    "Error",
    "ExportError",
    "InputError",
    "Message",
    "Program",
    "Reply",
    "Segment",
    "Signature",
    "Tokenizer",
    "Transcriber",
    "ValueInfo",
    "load",
]
__version__: str = _c_api.library.wick_version().decode()

# Each is imported on first use: PyTorch takes seconds, and NumPy longer than a reply's first token.
_MODULES = {
    "._export": ("export", "ExportReport", "NarrowInt64Pass"),
    "._program": ("load", "Program", "Signature"),
    "._tasks": ("Chat", "Message", "Reply", "Segment", "Tokenizer", "Transcriber"),
    "._values": ("ValueInfo",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        module = next((module for module, names in _MODULES.items() if name in names), None)
        if module is None:
            raise AttributeError(f"module 'wick' has no attribute {name!r}")
        try:
            return globals().setdefault(name, getattr(importlib.import_module(module, __name__), name))
        except ModuleNotFoundError as error:
            if module != "._export":
                raise
            raise ImportError(
                f"wick.{name} needs {error.name}: run `pip install '.[export]'` in Wick's checkout"
            ) from error

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

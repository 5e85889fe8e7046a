"""Finds the line of the model behind a graph node, a stack or an exception."""

from __future__ import annotations

import contextlib
import functools
import linecache
import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from unittest import mock

import executorch
import sympy
import torch
from torch.fx import Node

from .._errors import ExportError

_PACKAGE = str(Path(__file__).parents[1]) + "/"
_TOOLS = (_PACKAGE, *(f"{folder}/" for module in (torch, executorch, sympy) for folder in module.__path__))
_LAYERS = str(Path(torch.nn.__file__).with_name("modules"))

Frame = tuple[str, int]  # A file and a line in it.


@functools.cache
def is_models(file: str) -> bool:
    in_standard_library = file.startswith(str(Path(contextlib.__file__).parent)) and "-packages/" not in file
    generated = file.startswith("<") and not file.startswith(("<stdin", "<string", "<ipython", "<python"))
    return not (file.startswith(_TOOLS) or "/torchao/" in file or in_standard_library or generated)


def _is_layers(file: str) -> bool:
    return file.startswith(_LAYERS) and not file.endswith(("/module.py", "/container.py"))


def _place(frames: Iterable[Frame]) -> str:
    """The innermost frame that the model's author wrote or, failing that, of a torch.nn layer. Empty if none is."""
    frames = list(frames)
    chosen = [frame for frame in frames if is_models(frame[0])] or [frame for frame in frames if _is_layers(frame[0])]
    if not chosen:
        return ""
    file, line = chosen[-1]
    return f"\n  at {file}:{line}\n    {linecache.getline(file, line).strip()}".rstrip()


def _frames_in(text: str | None) -> list[Frame]:
    return [(file, int(line)) for file, line in re.findall(r'File "([^"]+)", line (\d+)', text or "")]


def _since_export(frames: list[Frame]) -> list[Frame]:
    """Without the frames that called wick.export."""
    return frames[next((i for i, (file, _) in enumerate(frames) if file.startswith(_PACKAGE)), 0) :]


def place_of(node: Node) -> str:
    """Where the model made `node`. For a weight or an input, where it is first used."""
    places = (_place(_frames_in(near.meta.get("stack_trace"))) for near in (node, *node.users, *node.all_input_nodes))
    return next(filter(None, places), "")


def line_of(node: Node) -> str:
    """The same place as "file.py:line"."""
    found = re.search(r"at (.*:\d+)", place_of(node))
    return Path(found[1]).name if found else ""


def current_place() -> str:
    """The line that is being traced, or whose node is being decomposed."""
    stack = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(sys._getframe())]
    node_frames = _frames_in(torch.fx.traceback.get_current_meta().get("stack_trace"))
    return _place(_since_export(stack[::-1])) or _place(node_frames)


def _place_of_exception(error: BaseException | None) -> str:
    if error is None:
        return ""
    stack = list(traceback.walk_tb(error.__traceback__))
    # Past tracing, the model is no longer on the stack, but the pass that failed holds the node that it was at.
    nodes = (frame.f_locals.get(name) for frame, _ in reversed(stack) for name in ("node", "n"))
    return (
        _place((frame.f_code.co_filename, line) for frame, line in stack)
        or next(filter(None, (place_of(node) for node in nodes if isinstance(node, Node))), "")
        or _place_of_exception(error.__cause__)
        or _place(_frames_in(str(error)))
    )


def refusal(problem: str, place: str, advice: str) -> ExportError:
    return ExportError(f"{problem}{place}\n{advice}")


@contextlib.contextmanager
def explained(activity: str, advice: str) -> Iterator[None]:
    """Turns any failure inside into an ExportError that says where the model is at fault and what to do."""
    try:
        yield
    except Exception as error:
        root: BaseException = error
        while not isinstance(root, ExportError) and root.__cause__ is not None:
            root = root.__cause__  # Pass managers wrap what their passes raise.
        if isinstance(root, ExportError):
            raise root from root.__cause__
        if type(root).__name__ in ("GuardOnDataDependentSymNode", "DataDependentOutputException"):
            advice = (
                "Python code here depends on a tensor's values, which a graph cannot follow. Choose with torch.where "
                "or torch.cond, or state what holds with torch._check."
            )
        summary = re.split(r"\n\n|\nHere is the node", str(root).strip())[0][:1000]
        raise refusal(f"{activity}: {type(root).__name__}: {summary}", _place_of_exception(error), advice) from error


@contextlib.contextmanager
def recording_every_line() -> Iterator[None]:
    """By default a node remembers only frames that are called "forward", so no helper and no other method."""

    def keep(_: object, stack: traceback.StackSummary) -> traceback.StackSummary:
        count = len(_since_export([(frame.filename, 0) for frame in stack]))
        kept = (frame for frame in stack[-count:] if is_models(frame.filename) or _is_layers(frame.filename))
        return traceback.StackSummary.from_list(kept)

    with mock.patch.object(torch.fx.proxy.TracerBase, "_filter_traceback_frames", keep):
        yield

"""Has ExecuTorch's own runtime load and run a file. It aborts on some calls, so it gets a process of its own."""

from __future__ import annotations

import contextlib
import os
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from torch.export import ExportedProgram

from .._errors import ExportError
from .blame import place_of, refusal
from .graphs import calls_in
from .model import copy_of

_SERVER = Path(__file__).with_name("executorch_server.py")
_OPTIONAL_KERNELS = ["executorch.extension.llm.custom_ops.custom_ops"]  # Loaded there if they are here.
_ADVICE = "Express this with other operators or dtypes, or export for Wick, with target='host'."


class _Failure(Exception):
    """What the runtime said before it stopped."""


class _Runtime:
    """Offers what verification needs of a Program."""

    def __init__(self, process: subprocess.Popen[bytes], log: IO[bytes], contents: bytes, methods: list[str]) -> None:
        self._process, self._log, self._loading = process, log, ("load", contents, methods)

    def reset(self) -> None:
        self._ask(self._loading)

    def _run(self, method: str, inputs: Sequence[Any], as_tensors: bool) -> tuple[Any, ...]:
        return self._ask(("run", method, copy_of(list(inputs))))

    def _ask(self, request: tuple[Any, ...]) -> Any:
        assert self._process.stdin and self._process.stdout
        earlier = os.fstat(self._log.fileno()).st_size
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (BrokenPipeError, EOFError):
            status = self._process.wait()
            self._log.seek(earlier)
            raise _Failure(_cause_in(self._log.read().decode(errors="replace")) or f"it ended with {status}") from None


def check_in_executorch(
    contents: bytes, graphs: Mapping[str, ExportedProgram], verify: Callable[[Any], object] | None
) -> None:
    """Raises unless every method loads there, and `verify` accepts it as a Program."""
    # Not as a script, whose folder would hide modules of the standard library.
    command = [sys.executable, "-c", f"import runpy; runpy.run_path({str(_SERVER)!r}, run_name='__main__')"]
    command += [module for module in _OPTIONAL_KERNELS if module in sys.modules]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with (
        tempfile.TemporaryFile() as log,
        contextlib.suppress(BrokenPipeError),
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, env=environment
        ) as process,
    ):
        runtime = _Runtime(process, log, contents, list(graphs))
        try:
            runtime.reset()
            if verify is not None:
                verify(runtime)
            return
        except _Failure as failure:
            error = refusal(
                f"ExecuTorch's runtime cannot run the file: {failure}", _blame(graphs, str(failure)), _ADVICE
            )
        except ExportError as mismatch:
            error = ExportError(f"in ExecuTorch's runtime, but not in Wick, {mismatch}")
        finally:
            process.kill()
    raise error


def _cause_in(log: str) -> str:
    if missing := re.findall(r"Missing operator: \[\d+\] (\S+)", log):
        return f"it lacks {', '.join(dict.fromkeys(missing))}"
    return "; ".join(re.findall(r"^\[[\w.]+:\d+\] (.*)", log, re.MULTILINE)[-3:] or log.splitlines()[-1:])


def _blame(graphs: Mapping[str, ExportedProgram], cause: str) -> str:
    """The first call of an operator that `cause` names."""
    named = set(re.findall(r"(\w+?)(?:_copy)?\.\w", cause))  # Lowering has turned views into copies.
    calls = (node for graph in graphs.values() for node in calls_in(graph))
    return next((place_of(node) for node in calls if node.target._schema.name.partition("::")[2] in named), "")

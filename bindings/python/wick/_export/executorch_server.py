"""Runs a file in ExecuTorch's runtime for executorch_check.py: pickled requests come in, and pickled answers go out."""

from __future__ import annotations

import importlib
import os
import pickle
import sys


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever else is printed goes to the log.
    runtime = importlib.import_module("executorch.extension.pybindings.portable_lib")
    for kernels in ("executorch.kernels.quantized", *sys.argv[1:]):
        importlib.import_module(kernels)

    methods = {}
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        match pickle.load(sys.stdin.buffer):
            case ("load", contents, names):
                program = runtime._load_program_from_buffer(contents)
                methods, answer = {name: program.load_method(name) for name in names}, None
            case ("run", name, inputs):
                answer = tuple(methods[name](inputs))
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    main()

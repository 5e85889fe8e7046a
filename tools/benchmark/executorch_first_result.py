"""Prints ExecuTorch's milliseconds from opening a file to its first result. Arguments: THREADS MODEL INPUT..."""

from __future__ import annotations

import sys
import time

import numpy as np
import torch
from executorch.extension.pybindings import portable_lib
from executorch.runtime import Runtime


def main() -> None:
    threads, model, *files = sys.argv[1:]
    portable_lib._unsafe_reset_threadpool(int(threads))
    inputs = [torch.from_numpy(np.load(file)) for file in files]
    runtime = Runtime.get()
    start = time.perf_counter()
    method = runtime.load_program(model).load_method("forward")
    method.execute(inputs)
    print(1000 * (time.perf_counter() - start))


if __name__ == "__main__":
    main()

"""Turn a Whisper or language model of transformers into one file for `transcribe` or `chat`."""

from __future__ import annotations

import argparse
import sys
import time
from pathlib import Path

_SCHEMES = {"int8": "dynamic-int8", "int4": "int4", "weight-int8": "weight-int8", "weight-int4": "weight-int4"}


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a name on the Hugging Face hub, or a folder")
    add("output", type=Path, help="the .pte file to write")
    add("--quantize", choices=_SCHEMES, help="default: float32")
    add("--context", type=int, help="the most tokens in a conversation. Default: 2048, or the model's limit if less")


def run(arguments: argparse.Namespace) -> None:
    import logging

    start = time.monotonic()

    def begin(step: str) -> None:
        print(f"[{time.monotonic() - start:3.0f} s] {step}", file=sys.stderr, flush=True)

    begin("importing PyTorch")
    logging.getLogger("torch.utils._pytree").addFilter(lambda record: "deprecated" not in record.getMessage())
    try:
        from .._convert import convert
    except ModuleNotFoundError as error:
        raise ImportError(
            f"converting needs {error.name}: run `pip install '.[convert]'` in Wick's checkout"
        ) from error
    agreement = convert(arguments.model, arguments.output, _SCHEMES.get(arguments.quantize), arguments.context, begin)
    begin("done")
    print(f"{arguments.output}: {arguments.output.stat().st_size:,} bytes; {agreement}")

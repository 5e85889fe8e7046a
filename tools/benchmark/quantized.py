"""Runs quantized models in Wick and its peers, in turns, and reports the times."""

from __future__ import annotations

import argparse
import re
from pathlib import Path

import eight_bits
import four_bits
import report
import torch
from case_writer import export_quietly_and_quickly


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runner", type=Path, help="the executor_runner binary")
    parser.add_argument("models", type=Path, help="where exported models are kept; missing ones are exported")
    parser.add_argument("chat", type=Path, help="the binary of examples/c/chat.c")
    parser.add_argument("debian", type=Path, help="where Debian's llama.cpp is unpacked")
    parser.add_argument("--only", default="", metavar="REGEX", help="these models; prints, and leaves the docs alone")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5, help="turns for each contender")
    args = parser.parse_args()

    export_quietly_and_quickly()
    torch.set_grad_enabled(False)
    parts = [report.machine(), eight_bits.table(args.runner, args.models, args.only, args.threads, args.rounds)]
    if re.search(args.only, "smollm2"):
        parts.append(four_bits.table(args.models / "smollm2_chat", args.chat, args.debian, args.threads, args.rounds))
    print(tables := "\n".join(parts))
    if not args.only:
        report.write_figures(Path(__file__).parents[2] / "docs/quantization.md", tables)


if __name__ == "__main__":
    main()

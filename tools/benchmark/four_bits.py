"""SmolLM2-135M in 4 bits, in Wick and in llama.cpp."""

from __future__ import annotations

import math
import os
import pydoc_data.topics
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import report
import torch
import transformers
from contenders import OneRead
from llama_cpp import LlamaCpp, take_weights
from torch import Tensor

import wick
from wick._convert import convert

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PREFILL, STEPS, CONTEXT = 128, 24, 2048
POSITIONS = (16, 1024)
WINDOW, WINDOWS = 512, 8  # Of the text whose perplexity is measured.
QUESTION = "What is the capital of France?"


def prefill_rate(program: wick.Program) -> float:
    tokens = torch.arange(1000, 1000 + PREFILL)[None].numpy()
    return max(PREFILL / seconds_of(lambda: program(tokens, torch.tensor([0]).numpy())) for _ in range(2))


def decode_rate(program: wick.Program, position: int) -> float:
    calls = [(torch.tensor([[1000 + i]]).numpy(), torch.tensor([position + i]).numpy()) for i in range(STEPS)]
    return max(STEPS / seconds_of(lambda: [program(*call).argmax() for call in calls]) for _ in range(2))


def seconds_of(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def first_token(command: Sequence[Any], environment: Mapping[str, str], typed: str) -> tuple[float, float]:
    """The seconds from the start of a process to its first byte, and its peak memory in MiB by then."""
    start = time.perf_counter()
    streams: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, **streams) as process:
        os.write(process.stdin.fileno(), typed.encode())  # type: ignore[union-attr]
        if not os.read(process.stdout.fileno(), 1):  # type: ignore[union-attr]
            raise SystemExit(f"{command} wrote nothing")
        seconds = time.perf_counter() - start
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.kill()
    return seconds, int(status.partition("VmHWM:")[2].split()[0]) / 1024


def perplexity(logits_of: Callable[[Tensor], Tensor], tokenizer: Any) -> float:
    """On Python's own help, which no calibration saw."""
    prose = " ".join(" ".join(pydoc_data.topics.topics[topic].split()) for topic in ("objects", "execmodel", "types"))
    windows = torch.tensor(tokenizer.encode(prose)[: WINDOW * WINDOWS]).view(WINDOWS, WINDOW)
    losses = [torch.nn.functional.cross_entropy(logits_of(tokens)[:-1], tokens[1:]) for tokens in windows]
    return math.exp(statistics.mean(map(float, losses)))


def in_wick(program: wick.Program) -> Callable[[Tensor], Tensor]:
    """Token by token, since the file gives only a call's last logits."""
    return lambda tokens: torch.cat([program(token.view(1, 1), torch.tensor([i]))[0] for i, token in enumerate(tokens)])


def table(folder: Path, chat: Path, debian: Path, threads: int, rounds: int) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    ours, theirs, peer = folder / "model.pte", folder / "model.gguf", LlamaCpp(debian)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    if not ours.exists():
        convert(MODEL, ours, "int4", CONTEXT, lambda _: None)
    if not theirs.exists():
        peer.quantize(model, tokenizer, theirs)

    program = wick.load(ours, threads=threads)
    for start in range(0, max(POSITIONS), PREFILL):
        program(torch.arange(start, start + PREFILL)[None], torch.tensor([start]))
    prompt = tokenizer.apply_chat_template(
        [{"role": "user", "content": QUESTION}], add_generation_prompt=True, tokenize=False
    )
    flags = ["-t", threads, "-c", CONTEXT, "-n", 64, "--ignore-eos", "--no-warmup", "--no-display-prompt", "-no-cnv"]
    completion = peer.command("llama-completion", "-m", theirs, "-p", prompt, *flags)
    samples: dict[str, list[tuple[float, float]]] = {}
    for _ in range(rounds):
        rates = {
            f"Prefill of {PREFILL} (tokens/s)": (
                prefill_rate(program),
                peer.tokens_per_second(theirs, threads, PREFILL, 0, 0),
            )
        }
        for at in POSITIONS:
            rates[f"Decoding at position {at} (tokens/s)"] = (
                decode_rate(program, at),
                peer.tokens_per_second(theirs, threads, 0, STEPS, at),
            )
        starts = first_token([chat, ours], {}, QUESTION + "\n"), first_token(completion, peer.environment, "")
        rates["Process start to first token (s)"], rates["Peak memory (MiB)"] = zip(*starts, strict=True)
        for name, pair in rates.items():
            samples.setdefault(name, []).append(pair)
    rows = {name: tuple(map(statistics.median, zip(*pairs, strict=True))) for name, pairs in samples.items()}
    read_ms = OneRead(ours).sample(1).median_ms

    def in_pytorch(tokens: Tensor) -> Tensor:
        return model(tokens[None], use_cache=False).logits[0]

    in_float = perplexity(in_pytorch, tokenizer)
    take_weights(model, theirs)
    rows["File (MB)"] = ours.stat().st_size / 1e6, theirs.stat().st_size / 1e6
    rows[f"Perplexity (float: {in_float:.1f})"] = (
        perplexity(in_wick(program), tokenizer),
        perplexity(in_pytorch, tokenizer),
    )
    lines = [[name, f"**{report.figure(a)}**", report.figure(b), report.ratio(a / b)] for name, (a, b) in rows.items()]
    title = f"SmolLM2-135M in 4 bits, {report.count_of(threads)}"
    note = f"One read of Wick's file takes {report.figure(read_ms)} ms: {report.figure(1000 / read_ms)} a second.\n"
    return report.table(title, ["", "Wick", "llama.cpp Q4_0", "Ratio"], lines) + "\n" + note

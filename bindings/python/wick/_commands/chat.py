"""Talk with a language model."""

from __future__ import annotations

import argparse
import contextlib
import io
import sys
from typing import TYPE_CHECKING, Any

from .._errors import Error

if TYPE_CHECKING:
    from .._tasks import Chat, Reply

_SAMPLING = "temperature", "top_k", "top_p", "min_p", "repetition_penalty", "seed", "max_tokens", "stop"
_HELP = "/undo takes back a turn, /reset starts again, and /exit or Ctrl-D ends. Ctrl-C stops a reply."
_ENDINGS = {"max_tokens": "; stopped by --max-tokens", "context_full": "; stopped because the context is full"}


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a .pte file from `wick convert`, or from another exporter with --tokenizer")
    add("--prompt", help="reply to this and end. Without it, each line of input is a turn of a conversation")
    add("--system", help="a first message that tells the model how to reply")
    add("--raw", action="store_true", help="continue the text as it is, with no chat template")
    add("--temperature", type=float, help="default: 0, which always takes the likeliest token")
    add("--top-k", type=int, help="sample only among so many tokens")
    add("--top-p", type=float, help="sample only among the likeliest tokens that add up to this probability")
    add("--min-p", type=float, help="sample only among tokens with this share of the likeliest one's probability")
    add("--repetition-penalty", type=float, help="above 1, makes earlier tokens less likely")
    add("--seed", type=int, help="default: a new one for each reply")
    add("--max-tokens", type=int, help="of a reply. Default: until the context is full")
    add("--stop", action="append", help="end a reply before this text. May be repeated")
    add("--tokenizer", metavar="PATH", help="a tokenizer.json or its folder, for a file that holds none")
    add("--chat-template", metavar="FILE", help="a Jinja file, in place of the model's own")
    add("--data-file", metavar="FILE", action="append", default=[], help="a .ptd file with weights. May be repeated")
    add("--threads", type=int, default=0, help="default: one for each performance core")


def run(arguments: argparse.Namespace) -> None:
    from .._tasks import Chat

    sampling = {name: getattr(arguments, name) for name in _SAMPLING if getattr(arguments, name) is not None}
    if "temperature" not in sampling and sampling.keys() & {"top_k", "top_p", "min_p", "seed"}:
        print("wick chat: without --temperature, nothing is sampled", file=sys.stderr)
    if arguments.raw and arguments.system is not None:
        raise ValueError("--raw has no messages, so it takes no --system")
    chat = Chat(
        arguments.model,
        arguments.data_file,
        tokenizer=arguments.tokenizer,
        chat_template=arguments.chat_template,
        threads=arguments.threads,
    )
    if arguments.system is not None:
        chat.add("system", arguments.system)
    begin = chat.complete if arguments.raw else chat.send
    if arguments.prompt is None:
        _converse(chat, lambda text: begin(text, **sampling))
    else:
        _show(begin(arguments.prompt, **sampling))


def _converse(chat: Chat, begin: Any) -> None:
    is_terminal, opening = sys.stdin.isatty(), len(chat.messages)
    if is_terminal:
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401  (gives input() its editing keys)
        print(_HELP, file=sys.stderr)
    elif isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape", newline=None)
    with contextlib.suppress(EOFError):
        while (line := input("> " if is_terminal else "")).strip() != "/exit":
            if line.strip() in ("/undo", "/reset"):
                chat.rewind(opening if line.strip() == "/reset" else max(len(chat.messages) - 2, opening))
            elif line.strip():
                try:
                    _show(begin(line))
                except (Error, KeyboardInterrupt) as error:
                    if not is_terminal:
                        raise
                    print(f"{error}. {_HELP}" if isinstance(error, Error) else "", file=sys.stderr)


def _show(reply: Reply) -> None:
    for piece in reply:
        print(piece, end="", flush=True)
    print(flush=True)
    prompt = f"{len(reply.prompt_tokens)} tokens ({reply.cached_tokens} cached) in {reply.prompt_seconds:.2f} s"
    speed = f"{len(reply.tokens)} tokens, {reply.tokens_per_second:.1f} tokens/s"
    print(f"[prompt: {prompt}; reply: {speed}{_ENDINGS.get(reply.finish or '', '')}]", file=sys.stderr)

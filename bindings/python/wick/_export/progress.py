"""Tells a terminal which step an export is at."""

from __future__ import annotations

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator

_SECONDS_BETWEEN_UPDATES = 1.0
_ERASE_LINE = "\r\x1b[K"


@contextlib.contextmanager
def progress(subject: str) -> Iterator[Callable[[str], None]]:
    """Gives a function that names the present step. One line of stderr shows it with the time so far, until the end."""
    terminal = sys.stderr
    if terminal is None or not terminal.isatty():
        yield lambda _: None
        return
    start, finished, steps = time.monotonic(), threading.Event(), ["starting"]

    def show() -> None:
        # The cursor goes back to the start, so that a warning overwrites the line.
        line = f"{subject}: {steps[-1]} ({time.monotonic() - start:.0f} s)"
        print(f"{_ERASE_LINE}{line}", end="\r", file=terminal, flush=True)

    def begin(step: str) -> None:
        steps.append(step)
        show()

    def keep_time() -> None:
        while not finished.wait(_SECONDS_BETWEEN_UPDATES):
            show()

    clock = threading.Thread(target=keep_time, daemon=True)
    clock.start()
    try:
        yield begin
    finally:
        finished.set()
        clock.join()
        print(_ERASE_LINE, end="", file=terminal, flush=True)

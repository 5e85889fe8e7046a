"""Write down the speech in a recording."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TextIO

from .._files import replacing

if TYPE_CHECKING:
    from .._tasks import Segment, Transcriber

_LIVE_PAUSE = 0.6  # Seconds.


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a Whisper model from `wick convert`")
    add("audio", help="a WAV, AIFF, FLAC, MP3, Ogg Vorbis or Ogg Opus file, or - for standard input")
    add("--language", help="a code such as de. Default: that of the first speech")
    add("--format", choices=("text", "srt", "vtt"), help="default: by the name of --output, and else text")
    add("--output", metavar="FILE", type=Path, help="default: standard output")
    add("--live", metavar="RATE", type=int, help="the audio is raw 16-bit mono, and is transcribed at each pause")
    add("--threads", type=int, default=0, help="default: one for each performance core")


def run(arguments: argparse.Namespace) -> None:
    from .._tasks import Transcriber

    output: Path | None = arguments.output
    form = arguments.format or (output.suffix[1:].lower() if output else "text")
    inputs = [path for path in (arguments.model, arguments.audio) if os.path.exists(path)]
    if output and output.exists() and any(map(output.samefile, inputs)):
        raise ValueError(f"the output {output} is one of the inputs")
    transcriber = Transcriber(arguments.model, threads=arguments.threads)
    with contextlib.ExitStack() as stack:
        segments = _segments(transcriber, arguments, stack)
        sink: TextIO = sys.stdout
        if output:
            output = output.resolve() if output.is_file() else output  # A link stays one.
            sink = stack.enter_context(stack.enter_context(replacing(output)).open("w", encoding="utf-8"))
        sink.write(Transcriber.VTT_HEADER if form == "vtt" else "")
        for segment in segments:
            sink.write({"srt": segment.srt, "vtt": segment.vtt}.get(form, segment.text + "\n"))
            sink.flush()


def _segments(
    transcriber: Transcriber, arguments: argparse.Namespace, stack: contextlib.ExitStack
) -> Iterator[Segment]:
    path = arguments.audio
    if arguments.live is None and path != "-" and not Path(path).is_fifo():
        return transcriber.transcribe(path, language=arguments.language)
    stream = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))  # noqa: SIM115
    if arguments.live is not None:
        transcriber.begin(language=arguments.language, pause=_LIVE_PAUSE)
        return _live(transcriber, stream, arguments.live)
    import shutil
    import tempfile

    # The decoders go back and forth in a header, which a pipe cannot.
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), "input")
    with copy.open("wb") as file:
        shutil.copyfileobj(stream, file)
    return transcriber.transcribe(copy, language=arguments.language)


def _live(transcriber: Transcriber, stream: BinaryIO, rate: int) -> Iterator[Segment]:
    import numpy as np

    with contextlib.suppress(KeyboardInterrupt):  # That is how a recording ends.
        while data := stream.read(2 * max(rate // 10, 1)):
            yield from transcriber.feed(np.frombuffer(data, "<i2", len(data) // 2), rate)
    yield from transcriber.flush()

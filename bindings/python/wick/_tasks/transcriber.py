"""Speech to text."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from .._c_api import File, Options, Source, call, source_of
from .._errors import Error, InputError
from . import c_api
from .c_api import Owner, c_string, library, unsigned

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Segment(NamedTuple):
    start: float
    """Seconds from the start of the recording."""
    end: float
    text: str
    language: str
    srt: str
    """Its cue in an SRT file."""
    vtt: str
    """Its cue in a VTT file, which starts with `Transcriber.VTT_HEADER`."""


class Transcriber(Owner):
    """Loads a converted Whisper model, from a path or bytes. It works on one recording at a time."""

    VTT_HEADER = "WEBVTT\n\n"

    def __init__(self, model: File, *, threads: int = 0) -> None:
        super().__init__(library.wick_transcriber_free)
        self._model = source_of(model)
        self._file: Source | None = None
        options = Options(threads=unsigned("threads", threads, 31))
        call(library.wick_transcriber_open, self._model, options, self._handle)

    def transcribe(self, audio: File, *, language: str | None = None) -> Iterator[Segment]:
        """The segments of an audio file, from a path or bytes, which is read as they are asked for.

        `language` is a code such as "de". Without one, it is that of the first speech.
        """
        file = source_of(audio)
        self._begin(file, language, 0)
        return self._segments(file)

    def begin(self, *, language: str | None = None, pause: float = 0) -> None:
        """Begins a recording that is fed. After `pause` seconds of quiet, audio is transcribed without waiting for 30
        seconds of it."""
        self._begin(None, language, pause)

    def feed(self, samples: ArrayLike, sample_rate: int) -> list[Segment]:
        """Takes [frames] or [frames, channels], as reals from -1 to 1 or as int16. Gives the ready segments."""
        import numpy as np  # Takes as long as transcribing a sentence.

        array = np.asarray(samples)
        if array.ndim not in (1, 2) or not (array.dtype.kind == "f" or array.dtype == np.int16):
            shape = list(array.shape)
            raise InputError(f"expected reals or int16, as [frames] or [frames, channels], got {array.dtype} {shape}")
        array = np.ascontiguousarray(array / np.float32(32768) if array.dtype == np.int16 else array, np.float32)
        layout = len(array), unsigned("the sample rate", sample_rate, 32), array.shape[1] if array.ndim == 2 else 1
        with self._turn:
            call(library.wick_transcriber_feed, self._handle, array.ctypes.data, *layout)
            return list(self._segments(self._file))

    def flush(self) -> list[Segment]:
        """The segments of the rest of what was fed. More may be fed afterwards."""
        with self._turn:
            call(library.wick_transcriber_flush, self._handle)
            return list(self._segments(self._file))

    def cancel(self) -> None:
        """Ends the recording, from any thread. Its calls then raise."""
        library.wick_transcriber_cancel(self._handle)

    def _begin(self, file: Source | None, language: str | None, pause: float) -> None:
        recording = c_api.Recording(
            pause=pause,
            language=None if language is None else c_string(language),
            file=None if file is None else ctypes.pointer(file),
        )
        with self._turn:
            call(library.wick_transcriber_begin, self._handle, recording)
            self._file = file

    def _segments(self, file: Source | None) -> Iterator[Segment]:
        found = c_api.Segment()
        while True:
            with self._turn:
                if file is not self._file:
                    raise Error("the transcriber has begun another recording")
                call(library.wick_transcriber_next, self._handle, found)
                if found.text is None:
                    return
                texts = [text.decode() for text in (found.text, found.language, found.srt, found.vtt)]
            yield Segment(found.start, found.end, *texts)

"""tasks.h in ctypes."""

from __future__ import annotations

import operator
import threading
import weakref
from ctypes import POINTER, c_char_p, c_double, c_float, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

from .._c_api import Options, Sized, Source, open_library
from .._errors import InputError

ADD_SPECIAL, ALLOW_SPECIAL = 1, 2


class ChatOptions(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("runtime", POINTER(Options)),
        ("data_files", POINTER(Source)),
        ("data_file_count", c_size_t),
        ("tokenizer", POINTER(Source)),
        ("tokenizer_config", POINTER(Source)),
        ("chat_template", POINTER(Source)),
    )


class Sampling(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("repetition_penalty", c_float),
        ("temperature", c_float),
        ("top_k", c_uint32),
        ("top_p", c_float),
        ("min_p", c_float),
        ("seed", c_uint64),
        ("max_tokens", c_uint64),
        ("stop", POINTER(c_char_p)),
        ("stop_count", c_size_t),
    )


class Reply(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("finish", c_int32),
        ("tokens", POINTER(c_int32)),
        ("prompt_tokens", c_size_t),
        ("cached_tokens", c_size_t),
        ("reply_tokens", c_size_t),
        ("context_tokens", c_size_t),
        ("prompt_seconds", c_double),
        ("tokens_per_second", c_double),
    )


class Message(Sized):
    _fields_ = (("struct_size", c_uint32), ("role", c_char_p), ("text", c_void_p), ("size", c_size_t))


class Recording(Sized):
    _fields_ = (("struct_size", c_uint32), ("pause", c_float), ("language", c_char_p), ("file", POINTER(Source)))


class Segment(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("start", c_double),
        ("end", c_double),
        ("text", c_char_p),
        ("language", c_char_p),
        ("srt", c_char_p),
        ("vtt", c_char_p),
    )


_INFALLIBLE: dict[str, tuple[Any, ...]] = {
    "wick_tokenizer_free": (None, c_void_p),
    "wick_tokenizer_free_result": (None, c_void_p),
    "wick_chat_free": (None, c_void_p),
    "wick_chat_cancel": (None, c_void_p),
    "wick_chat_message": (c_int32, c_void_p, c_size_t, POINTER(Message), c_void_p),  # Fails only past the last.
    "wick_transcriber_free": (None, c_void_p),
    "wick_transcriber_cancel": (None, c_void_p),
}

_RESULT = POINTER(c_void_p), POINTER(c_size_t)
_FALLIBLE: dict[str, tuple[Any, ...]] = {
    "wick_tokenizer_load": (POINTER(Source), POINTER(c_void_p)),
    "wick_tokenizer_encode": (c_void_p, c_char_p, c_size_t, c_uint32, *_RESULT),
    "wick_tokenizer_decode": (c_void_p, POINTER(c_int32), c_size_t, c_uint32, *_RESULT),
    "wick_chat_open": (POINTER(Source), POINTER(ChatOptions), POINTER(c_void_p)),
    "wick_chat_send": (c_void_p, c_char_p, POINTER(Sampling)),
    "wick_chat_complete": (c_void_p, c_char_p, POINTER(Sampling)),
    "wick_chat_next": (c_void_p, *_RESULT),
    "wick_chat_reply": (c_void_p, POINTER(Reply)),
    "wick_chat_add": (c_void_p, c_char_p, c_char_p),
    "wick_chat_rewind": (c_void_p, c_size_t),
    "wick_transcriber_open": (POINTER(Source), POINTER(Options), POINTER(c_void_p)),
    "wick_transcriber_begin": (c_void_p, POINTER(Recording)),
    "wick_transcriber_feed": (c_void_p, c_void_p, c_size_t, c_uint32, c_uint32),
    "wick_transcriber_flush": (c_void_p,),
    "wick_transcriber_next": (c_void_p, POINTER(Segment)),
}

library = open_library("WICK_TASKS_LIBRARY", "libwick_tasks.so", _INFALLIBLE, _FALLIBLE)


class Owner:
    """Holds a handle, and the lock under which the pointers that its functions give are read."""

    def __init__(self, free: Any) -> None:
        self._handle, self._turn = c_void_p(), threading.RLock()
        # Not at exit, when a daemon thread may still be in a call.
        weakref.finalize(self, free, self._handle).atexit = False

    def __reduce__(self) -> Any:
        raise TypeError(f"a wick.{type(self).__name__} cannot be copied or pickled: load its file again")


def c_string(text: str) -> bytes:
    if "\0" in text:
        raise InputError("the text has a null character")
    return utf8(text)


def utf8(text: str) -> bytes:
    """Bytes that Python could not decode, as in a command line, reach the library, which says where they are."""
    return text.encode(errors="surrogateescape")


def unsigned(name: str, number: int, bits: int) -> int:
    """ctypes would wrap it around in silence."""
    if not 0 <= operator.index(number) < 2**bits:
        raise InputError(f"{name} is {number}, but must be from 0 to 2**{bits} - 1")
    return number

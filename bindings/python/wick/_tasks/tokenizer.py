"""Text to tokens, and back."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from typing import Any

from .._c_api import File, call, source_of
from .c_api import ADD_SPECIAL, ALLOW_SPECIAL, Owner, library, unsigned, utf8


class Tokenizer(Owner):
    """Loads a tokenizer.json, or the tokenizer of a converted model, from a path or bytes. Threads may share it."""

    def __init__(self, file: File) -> None:
        super().__init__(library.wick_tokenizer_free)
        call(library.wick_tokenizer_load, source_of(file), self._handle)

    def encode(self, text: str, *, add_special: bool = True, allow_special: bool = False) -> list[int]:
        """`add_special` adds what the model expects around a text. A special token's spelling is plain text, unless
        `allow_special` is set."""
        data, flags = utf8(text), ADD_SPECIAL * bool(add_special) | ALLOW_SPECIAL * bool(allow_special)
        return memoryview(self._result(library.wick_tokenizer_encode, data, flags, 4)).cast("i").tolist()

    def decode(self, tokens: Iterable[int], *, allow_special: bool = False) -> str:
        """Leaves out special tokens, unless `allow_special` is set, and numbers that are no tokens."""
        numbers = [unsigned("a token", token, 31) for token in tokens]
        array = (ctypes.c_int32 * len(numbers))(*numbers)
        return self._result(library.wick_tokenizer_decode, array, ALLOW_SPECIAL * bool(allow_special), 1).decode()

    def _result(self, function: Any, items: Any, flags: int, item_size: int) -> bytes:
        result, count = ctypes.c_void_p(), ctypes.c_size_t()
        try:
            call(function, self._handle, items, len(items), flags, result, count)
            return ctypes.string_at(result, count.value * item_size)
        finally:
            library.wick_tokenizer_free_result(result)

"""A conversation with a language model."""

from __future__ import annotations

import ctypes
import os
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict

from .._c_api import File, Options, call, source_of, sources_of
from . import c_api
from .c_api import Owner, c_string, library, unsigned

if TYPE_CHECKING:
    from typing_extensions import Unpack

_Finish = Literal["end", "stop", "max_tokens", "context_full", "cancelled"]
_FINISHES: tuple[_Finish | None, ...] = (None, "end", "stop", "max_tokens", "context_full", "cancelled")


class _Sampling(TypedDict, total=False):
    """As in wick_sampling, where 0 switches each off. Without a seed, one is drawn."""

    repetition_penalty: float
    temperature: float
    top_k: int
    top_p: float
    min_p: float
    seed: int | None
    max_tokens: int
    stop: str | Iterable[str]


class Message(NamedTuple):
    role: str
    text: str


class Chat(Owner):
    """Loads a language model, from a path or bytes. Any thread may use it, and calls take turns.

    A file from another exporter needs `tokenizer`: a tokenizer.json, or its folder. A tokenizer_config.json and a
    chat_template.jinja beside it are read too. `chat_template` is a Jinja file that replaces the model's own.
    """

    def __init__(
        self,
        model: File,
        data_files: File | Iterable[File] = (),
        *,
        tokenizer: File | None = None,
        chat_template: File | None = None,
        threads: int = 0,
    ) -> None:
        super().__init__(library.wick_chat_free)
        files = _tokenizer_files(tokenizer) | ({} if chat_template is None else {"chat_template": chat_template})
        source, data = self._borrowed = source_of(model), sources_of(data_files)
        options = c_api.ChatOptions(
            runtime=ctypes.pointer(Options(threads=unsigned("threads", threads, 31))),
            data_files=(type(source) * len(data))(*data),
            data_file_count=len(data),
            **{name: ctypes.pointer(source_of(file)) for name, file in files.items()},
        )
        call(library.wick_chat_open, source, options, self._handle)
        self._replies: weakref.WeakSet[Reply] = weakref.WeakSet()  # Only the latest.

    def send(self, text: str | None = None, **sampling: Unpack[_Sampling]) -> Reply:
        """Adds a user's message, if there is one, and begins the reply, which is computed as it is read."""
        return self._begin(library.wick_chat_send, None if text is None else c_string(text), _sampling(**sampling))

    def complete(self, prompt: str, **sampling: Unpack[_Sampling]) -> Reply:
        """Begins to continue a text, with no template and apart from the conversation."""
        return self._begin(library.wick_chat_complete, c_string(prompt), _sampling(**sampling))

    def add(self, role: str, text: str) -> None:
        """Adds a message without a reply, such as one of the "system"."""
        with self._turn:
            call(library.wick_chat_add, self._handle, c_string(role), c_string(text))

    def rewind(self, count: int = 0) -> None:
        """Keeps the first `count` messages. The cache still serves for them."""
        with self._turn:
            call(library.wick_chat_rewind, self._handle, unsigned("count", count, 31))

    def cancel(self) -> None:
        """Ends the reply, from any thread. Its text so far stays."""
        library.wick_chat_cancel(self._handle)

    @property
    def messages(self) -> list[Message]:
        messages: list[Message] = []
        found = c_api.Message()
        with self._turn:
            while library.wick_chat_message(self._handle, len(messages), found, None) == 0:
                messages.append(Message(found.role.decode(), ctypes.string_at(found.text, found.size).decode()))
        return messages

    @property
    def context_tokens(self) -> int:
        """The most tokens that a prompt and its reply may have together."""
        with self._turn:
            return int(self._report().context_tokens)

    def _begin(self, function: Any, text: bytes | None, sampling: c_api.Sampling) -> Reply:
        with self._turn:
            for earlier in self._replies:
                earlier._current()
            call(function, self._handle, text, sampling)
            reply = Reply(self)
            self._replies = weakref.WeakSet([reply])
            return reply

    def _report(self) -> c_api.Reply:
        report = c_api.Reply()
        call(library.wick_chat_reply, self._handle, report)
        return report


class Reply(Iterator[str]):
    """Iterating over it computes its pieces, which are whole characters. The chat's next reply cancels it."""

    def __init__(self, chat: Chat) -> None:
        self._chat, self._report = chat, c_api.Reply()
        self._pieces: list[str] = []
        self._tokens: list[int] = []

    def __next__(self) -> str:
        piece, size = ctypes.c_void_p(), ctypes.c_size_t()
        with self._chat._turn:
            if self in self._chat._replies:
                call(library.wick_chat_next, self._chat._handle, piece, size)
            if not piece:
                raise StopIteration
            self._pieces.append(ctypes.string_at(piece, size.value).decode())
            return self._pieces[-1]

    @property
    def text(self) -> str:
        """All of it, which computes what is left."""
        self._read_on()
        return "".join(self._pieces)

    @property
    def finish(self) -> _Finish | None:
        """Why it ended, or None if it has not."""
        return _FINISHES[self._current().finish] or (None if self in self._chat._replies else "cancelled")

    @property
    def prompt_tokens(self) -> list[int]:
        count = self._current().prompt_tokens
        return self._tokens[:count]

    @property
    def tokens(self) -> list[int]:
        """All of them but the one that ends a reply, which computes what is left."""
        self._read_on()
        count = self._current().prompt_tokens
        return self._tokens[count:]

    @property
    def cached_tokens(self) -> int:
        """How many of the prompt's tokens the cache already held."""
        return int(self._current().cached_tokens)

    @property
    def prompt_seconds(self) -> float:
        """Until the first token."""
        return float(self._current().prompt_seconds)

    @property
    def tokens_per_second(self) -> float:
        """After the first token."""
        return float(self._current().tokens_per_second)

    def _read_on(self) -> None:
        for _ in self:
            pass

    def _current(self) -> c_api.Reply:
        with self._chat._turn:
            if self in self._chat._replies:
                report = self._report = self._chat._report()
                self._tokens = report.tokens[: report.prompt_tokens + report.reply_tokens]
            return self._report


def _sampling(
    *,
    repetition_penalty: float = 0,
    temperature: float = 0,
    top_k: int = 0,
    top_p: float = 0,
    min_p: float = 0,
    seed: int | None = None,
    max_tokens: int = 0,
    stop: str | Iterable[str] = (),
) -> c_api.Sampling:
    stops = [c_string(each) for each in ([stop] if isinstance(stop, str) else stop)]
    return c_api.Sampling(
        repetition_penalty=repetition_penalty,
        temperature=temperature,
        top_k=unsigned("top_k", top_k, 32),
        top_p=top_p,
        min_p=min_p,
        seed=int.from_bytes(os.urandom(8), "little") if seed is None else unsigned("the seed", seed, 64),
        max_tokens=unsigned("max_tokens", max_tokens, 64),
        stop=(ctypes.c_char_p * len(stops))(*stops),
        stop_count=len(stops),
    )


def _tokenizer_files(tokenizer: File | None) -> dict[str, File]:
    """By their fields in wick_chat_options."""
    if not isinstance(tokenizer, str | os.PathLike):
        return {} if tokenizer is None else {"tokenizer": tokenizer}
    path = Path(tokenizer, "tokenizer.json") if os.path.isdir(tokenizer) else Path(tokenizer)
    beside = {"tokenizer_config": "tokenizer_config.json", "chat_template": "chat_template.jinja"}
    found = {field: path.parent / name for field, name in beside.items() if (path.parent / name).exists()}
    return {"tokenizer": path, **found}

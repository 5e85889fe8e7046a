"""Whether a converted file, as the tasks library reads it, agrees with transformers."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from .._errors import Error, ExportError
from .._program import load
from .._tasks import Chat, Tokenizer
from .metadata import tokenizer_json
from .whisper import RATE, SAMPLES

_PROSE = (
    "The lighthouse keeper climbed the stairs each evening to light the lamp. From the top he could see the harbor, "
    "the fishing boats coming home, and the first stars. In the morning he wrote down the weather and went to sleep."
)
_TEXTS = _PROSE, " It's 12,345.67 °C!\n\n\tdef f(x):  return", "Grüße, мир, 你好，世界。こんにちは 안녕 مرحبا नमस्ते 🙂"  # noqa: RUF001
_TURNS = [("user", "What is 2 + 2?"), ("assistant", "It is 4."), ("user", "Thanks.\nAnd 3 + 3?")]
_MOST_FLOAT_ERROR, _MOST_QUANTIZED_ERROR = 1e-3, 0.5


@dataclass(frozen=True)
class Agreement:
    error: float  # Of the logits, relative to their deviation.
    same: int  # Positions with the same likeliest token.
    positions: int

    def __str__(self) -> str:
        choices = f"the likeliest token is the same at {self.same} of {self.positions} positions"
        return f"against transformers, the logits are off by {self.error:.2g} and {choices}"


@dataclass(frozen=True)
class Trial:
    """Tokens, of which the first few go in together, and transformers' logits from the last of those on."""

    tokens: Tensor
    logits: Tensor
    wave: Tensor | None = None

    def check(self, path: Path, is_quantized: bool) -> Agreement:
        program = load(path)
        if self.wave is not None:
            program.run("listen", self.wave)
        ends = range(len(self.tokens) - len(self.logits) + 1, len(self.tokens) + 1)
        calls = zip([0, *ends], ends, strict=False)
        got = torch.stack([program(self.tokens[None, start:end], torch.tensor([start]))[0, -1] for start, end in calls])
        # Adding a number to all logits changes nothing.
        got, wanted = (logits - logits.mean(-1, keepdim=True) for logits in (got, self.logits))
        same = int((got.argmax(-1) == wanted.argmax(-1)).sum())
        agreement = Agreement(float((got - wanted).norm() / wanted.norm()), same, len(wanted))
        if not agreement.error <= (_MOST_QUANTIZED_ERROR if is_quantized else _MOST_FLOAT_ERROR):
            cause = "Quantize with more bits." if is_quantized else "The model may have state beside its attention."
            raise ExportError(f"the file is wrong: {agreement}. {cause}")
        return agreement


def language_trial(model: Any, tokenizer: Any, context: int) -> Trial:
    tokens = torch.tensor(tokenizer.encode(_PROSE)[: min(context, 48)]) % model.get_input_embeddings().num_embeddings
    return Trial(tokens, model(tokens[None], use_cache=False).logits[0, len(tokens) // 4 :])


def whisper_trial(model: Any, tokenizer: Any, extractor: Any) -> Trial:
    time = torch.arange(SAMPLES) / RATE
    harmonics = sum(torch.sin(2 * torch.pi * k * (120 * time + torch.sin(5 * time))) / k for k in range(1, 20))
    wave = (harmonics * torch.sin(9 * time).relu() * (time < 8) / 10)[None]
    features = extractor(wave.numpy(), sampling_rate=RATE, return_tensors="pt").input_features
    tokens = torch.tensor(tokenizer.encode(_PROSE)[:24])
    return Trial(tokens, model(features, decoder_input_ids=tokens[None], use_cache=False).logits[0], wave)


def check_tokenizer(tokenizer: Any) -> None:
    if len(set(tokenizer.encode(_PROSE, add_special_tokens=False))) < 2:
        raise ExportError("the model has no tokenizer, or one without a vocabulary")
    try:
        own = Tokenizer(tokenizer_json(tokenizer).encode())
        wrong = [text for text in _TEXTS if own.encode(text, allow_special=True) != tokenizer.encode(text)]
    except Error as error:
        raise ExportError(str(error)) from error
    if wrong:
        raise ExportError(f"Wick's tokens for {wrong[0]!r} are not those of {type(tokenizer).__name__}")


def check_template(path: Path, tokenizer: Any) -> None:
    if not tokenizer.chat_template:
        return
    messages = [{"role": role, "content": text} for role, text in _TURNS]
    text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    wanted, chat = tokenizer.encode(text, add_special_tokens=False), Chat(path)
    for turn in _TURNS:
        chat.add(*turn)
    if len(wanted) < chat.context_tokens and (got := chat.send().prompt_tokens) != wanted:
        raise ExportError(f"the chat template gives {tokenizer.decode(got)!r} in Wick, and {text!r} in transformers")

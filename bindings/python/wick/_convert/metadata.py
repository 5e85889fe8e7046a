"""What a converted file holds beside its methods. docs/speech-and-chat.md gives the format."""

from __future__ import annotations

import json
from typing import Any

from .._errors import ExportError

_VERSION = 1


def tokenizer_json(tokenizer: Any) -> str:
    """As transformers has set it up, which can differ from the model's own tokenizer.json."""
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise ExportError(f"{type(tokenizer).__name__} cannot be written as a tokenizer.json")
    return tokenizer.backend_tokenizer.to_str()


def text_metadata(task: str, tokenizer: Any) -> dict[str, Any]:
    config = {name: token for name, token in tokenizer.special_tokens_map.items() if isinstance(token, str)}
    if tokenizer.chat_template:
        config["chat_template"] = tokenizer.get_chat_template()
    return {
        "wick_task": task,
        "wick_task_version": _VERSION,
        "tokenizer": tokenizer_json(tokenizer),
        "tokenizer_config": json.dumps(config),
    }

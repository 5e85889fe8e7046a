"""Loads a model, exports it, and keeps the file only if it agrees with transformers."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers

from .._errors import ExportError
from .._files import replacing
from .._tasks import Transcriber
from . import checks
from .calibration import sampled_calls
from .language import context_of, export_language_model, most_tokens
from .whisper import export_whisper

_Begin = Callable[[str], None]  # Is told of each step.
_CALIBRATED = "int4", "weight-int4"
_LANGUAGE_MODELS = "CausalLM", "LMHeadModel", "ForConditionalGeneration"


def convert(name: str, path: Path, quantize: str | None, context: int | None, begin: _Begin) -> checks.Agreement:
    if path.exists() and not path.is_file():
        raise ValueError(f"the output {path} is not a file")
    with replacing(path) as draft, torch.no_grad():
        begin(f"loading {name}")
        config = _config_of(name)
        if config.model_type != "whisper":
            return _convert_language_model(name, config, draft, quantize, context, begin)
        if context is not None:
            raise ValueError("Whisper's context is fixed, so it takes no --context")
        return _convert_whisper(name, draft, quantize, begin)


def _convert_language_model(
    name: str, config: Any, path: Path, quantize: str | None, context: int | None, begin: _Begin
) -> checks.Agreement:
    kinds = config.architectures or ["CausalLM"]
    if getattr(config, "is_encoder_decoder", False) or not any(kind.endswith(_LANGUAGE_MODELS) for kind in kinds):
        raise ExportError(
            f"{name} is a {kinds[0]}, not Whisper or a causal language model. wick.export takes any model"
        )
    context = context_of(config, context)
    tokenizer, model = _tokenizer_of(name), _model_of(transformers.AutoModelForCausalLM, name)
    trial = checks.language_trial(model, tokenizer, context)
    options = _options(quantize, cache="float16")
    if quantize in _CALIBRATED:
        begin("writing text to calibrate on")
        options["calibration"] = sampled_calls(model, tokenizer, most_tokens(context))
    begin("exporting")
    export_language_model(model, tokenizer, path, context=context, **options)
    begin("checking against transformers")
    checks.check_template(path, tokenizer)
    return trial.check(path, is_quantized=quantize is not None)


def _convert_whisper(name: str, path: Path, quantize: str | None, begin: _Begin) -> checks.Agreement:
    tokenizer, model = _tokenizer_of(name), _model_of(transformers.WhisperForConditionalGeneration, name)
    extractor = transformers.WhisperFeatureExtractor(model.config.num_mel_bins)
    trial = checks.whisper_trial(model, tokenizer, extractor)
    begin("exporting")
    # Each token reads all that was heard, which in 16 bits would be a third as much again as the weights.
    export_whisper(model, tokenizer, extractor, path, **_options(quantize, cache="int8"))
    begin("checking against transformers")
    Transcriber(path)  # Refuses a file that lacks any of its tokens.
    return trial.check(path, is_quantized=quantize is not None)


def _options(quantize: str | None, cache: str) -> dict[str, Any]:
    return {"quantize": quantize, "cache": cache} if quantize else {}


def _config_of(name: str) -> Any:
    if os.path.isfile(name):
        raise ValueError(f"{name} is a file. Give the model's folder, or its name on the hub")
    if os.path.isdir(name) and not Path(name, "config.json").exists():
        raise ValueError(f"the folder {name} has no config.json")
    return _loaded(transformers.AutoConfig, name, "configuration")


def _tokenizer_of(name: str) -> Any:
    tokenizer = _loaded(transformers.AutoTokenizer, name, "tokenizer")
    checks.check_tokenizer(tokenizer)
    return tokenizer


def _model_of(kind: Any, name: str) -> Any:
    # Only the plain attention has all of each model's rules, such as Gemma's cap on scores.
    options = {"dtype": torch.float32, "attn_implementation": "eager", "output_loading_info": True}
    model, report = _loaded(kind, name, "weights", **options)
    if missing := sorted(report["missing_keys"]):
        raise ExportError(f"{name} lacks {len(missing)} of its weights, such as {missing[0]}")
    return model


def _loaded(kind: Any, name: str, part: str, **options: Any) -> Any:
    """Runs none of a repository's own code."""
    try:
        return kind.from_pretrained(name, trust_remote_code=False, **options)
    except Exception as error:  # Each library below transformers has its own kinds.
        raise ExportError(f"the {part} of {name} cannot be loaded: {error}") from error

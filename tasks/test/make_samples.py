#!/usr/bin/env python3
"""Writes samples/: two tiny converted models with random weights, what transformers makes of them, and audio files.

The models are also the samples of version 1 of the format, so keep them when a later version needs new ones.
Needs wick[convert], sox with MP3, and opusenc.
"""

import json
import subprocess
import tempfile
import wave
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from wick._convert import convert

SAMPLES = Path(__file__).with_name("samples")
TEMPLATE = (
    "{% for message in messages %}{{ '<|start|>' + message.role + '\\n' + message.content | trim + '<|end|>' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|start|>assistant\\n' }}{% endif %}"
)


def tokenizer_with(special: list[str], added: list[str], **named: Any) -> Any:
    made = Tokenizer(models.BPE())
    made.pre_tokenizer, made.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    trainer = trainers.BpeTrainer(vocab_size=400, initial_alphabet=pre_tokenizers.ByteLevel.alphabet())
    made.train_from_iterator([Path(__file__).parents[2].joinpath("LICENSE").read_text()], trainer)
    made.add_special_tokens(special)
    made.add_tokens(added)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=made, **named)


def write(name: str, model: Any, tokenizer: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        convert(folder, SAMPLES / name, None, None, print)


def chat() -> dict[str, Any]:
    tokenizer = tokenizer_with(["<|start|>", "<|end|>"], [], eos_token="<|end|>", chat_template=TEMPLATE)
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=1,
        max_position_embeddings=192,
        initializer_range=0.4,
        eos_token_id=tokenizer.eos_token_id,
    )
    model = transformers.LlamaForCausalLM(config).eval()
    write("chat.pte", model, tokenizer)
    prompt = tokenizer.apply_chat_template([{"role": "user", "content": "Hello"}], add_generation_prompt=True)[
        "input_ids"
    ]
    tokens = model.generate(torch.tensor([prompt]), max_new_tokens=64, do_sample=False)[0, len(prompt) :].tolist()
    return {"prompt": prompt, "tokens": tokens, "text": tokenizer.decode(tokens, skip_special_tokens=True)}


def whisper(samples: np.ndarray) -> dict[str, Any]:
    names = ["endoftext", "startoftranscript", "en", "de", "translate", "transcribe", "nospeech", "notimestamps"]
    special = [f"<|{name}|>" for name in names]
    tokenizer = tokenizer_with(special, [f"<|{step / 50:.2f}|>" for step in range(1501)])
    end, start, en, de, translate, transcribe, _, no_times = tokenizer.convert_tokens_to_ids(special)
    ends = {"eos_token_id": end, "pad_token_id": end, "bos_token_id": end, "decoder_start_token_id": start}
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    config = transformers.WhisperConfig(
        vocab_size=len(tokenizer),
        num_mel_bins=16,
        d_model=8,
        max_target_positions=48,
        init_std=0.9,
        begin_suppress_tokens=None,
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
        **ends,
    )
    model = transformers.WhisperForConditionalGeneration(config).eval()
    with torch.no_grad():
        model.proj_out.weight[no_times + 1 :] *= 0.45  # Or else it would write little but timestamps.
    model.generation_config = transformers.GenerationConfig(
        is_multilingual=True,
        lang_to_id={"<|en|>": en, "<|de|>": de},
        task_to_id={"translate": translate, "transcribe": transcribe},
        no_timestamps_token_id=no_times,
        max_initial_timestamp_index=50,
        suppress_tokens=[*range(0, 256, 2), *range(start, no_times)],
        max_length=48,
        **ends,
    )
    write("whisper.pte", model, tokenizer)
    features = transformers.WhisperFeatureExtractor(16)(samples, sampling_rate=16000, return_tensors="pt")
    written = model.generate(
        features.input_features, task="transcribe", return_timestamps=True, force_unique_generate_call=True
    )[0].tolist()
    times = [at for at, token in enumerate(written) if token > no_times]
    pairs = zip(times[::2], [*times[1::2], len(written)], strict=False)
    phrases = [
        [written[a] - no_times - 1, tokenizer.decode(written[a + 1 : b], True).strip()] for a, b in pairs if b > a + 1
    ]
    return {"language": names[written[1] - end], "phrases": phrases}


def audio() -> np.ndarray:
    """A third of a second of 440 Hz at half of full scale, in each kind of file."""
    tone = SAMPLES / "tone.wav"
    run = lambda *command: subprocess.run(list(map(str, command)), check=True)  # noqa: E731
    run("sox", "-D", "-n", "-r", 16000, "-b", 16, tone, "synth", 0.3, "sine", 440, "vol", 0.5)
    run("sox", "-D", tone, "-r", 8000, "-b", 8, SAMPLES / "tone.aiff")
    run("sox", "-D", tone, "-r", 22050, "-c", 2, SAMPLES / "tone.flac")
    run("sox", tone, "-r", 44100, "-c", 2, "-C", 64, SAMPLES / "tone.mp3")
    run("sox", tone, "-c", 2, SAMPLES / "tone.ogg")
    run("opusenc", "--quiet", "--padding", 0, tone, SAMPLES / "tone.opus")
    with wave.open(str(tone)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2") / np.float32(32768)


if __name__ == "__main__":
    torch.manual_seed(1)
    expected = {"chat": chat(), "whisper": whisper(audio())}
    (SAMPLES / "expected.json").write_text(json.dumps(expected) + "\n")

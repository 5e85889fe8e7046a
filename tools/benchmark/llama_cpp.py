"""llama.cpp as a peer: writes a Llama model in its format, and runs its tools from an unpacked Debian."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import Any

import gguf
import torch
from torch import Tensor


class LlamaCpp:
    def __init__(self, root: Path) -> None:
        self._root, self._libraries = root, root / "usr/lib/x86_64-linux-gnu"
        flags = Path("/proc/cpuinfo").read_text().split()
        builds = {"avx512_bf16": "zen4", "avx512_vnni": "cascadelake", "avx512bw": "skylakex", "avx_vnni": "alderlake"}
        build = next((name for flag, name in builds.items() if flag in flags), "haswell")
        self.environment = {"GGML_BACKEND_PATH": str(next(self._libraries.glob(f"ggml/*/libggml-cpu-{build}.so")))}

    def command(self, tool: str, *arguments: Any) -> list[str]:
        folders = ":".join(str(self._libraries / folder) for folder in ("", "llama", "ggml"))
        loader = [self._libraries / "ld-linux-x86-64.so.2", "--library-path", folders]
        return list(map(str, [*loader, self._root / "usr/bin" / tool, *arguments]))

    def _run(self, tool: str, *arguments: Any) -> str:
        command = self.command(tool, *arguments)
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, check=True).stdout

    def quantize(self, model: Any, tokenizer: Any, path: Path) -> None:
        """To Q4_0, by its own tool and that tool's defaults."""
        whole = path.with_suffix(".f16")
        _write(model, tokenizer, whole)
        self._run("llama-quantize", whole, path, "Q4_0")
        whole.unlink()

    def tokens_per_second(self, path: Path, threads: int, prompt: int, generated: int, position: int) -> float:
        flags = ["-t", threads, "-p", prompt, "-n", generated, "-d", position, "-r", 2, "-o", "json"]
        return float(max(json.loads(self._run("llama-bench", "-m", path, *flags))[0]["samples_ts"]))


def _interleaved(weight: Tensor, name: str, width: int, back: bool = False) -> Tensor:
    """llama.cpp rotates neighbouring pairs of a head, where transformers pairs its halves."""
    if not name.endswith(("q_proj.weight", "k_proj.weight")):
        return weight
    return weight.unflatten(0, (-1, width // 2, 2) if back else (-1, 2, width // 2)).transpose(1, 2).flatten(0, 2)


def _names_of(model: Any) -> dict[str, str]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, model.config.num_hidden_layers)
    return {own: names.get_name(own, try_suffixes=(".weight",)) for own, _ in model.named_parameters()}


def _write(model: Any, tokenizer: Any, path: Path) -> None:
    config, writer = model.config, gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(range(config.vocab_size)))
    special = tokenizer.added_tokens_decoder
    writer.add_token_types(
        [gguf.TokenType.CONTROL if i in special else gguf.TokenType.NORMAL for i in range(config.vocab_size)]
    )
    writer.add_token_merges(
        [" ".join(pair) for pair in json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]]
    )
    writer.add_eos_token_id(tokenizer.eos_token_id)
    for own, name in _names_of(model).items():
        weight = _interleaved(model.get_parameter(own).detach(), own, config.head_dim)
        writer.add_tensor(name, (weight.half() if weight.dim() == 2 else weight).numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def take_weights(model: Any, path: Path) -> None:
    """Gives the model the numbers that the file's codes stand for."""
    stored = {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}
    for own, name in _names_of(model).items():
        weight = torch.tensor(gguf.dequantize(stored[name].data, stored[name].tensor_type))
        model.get_parameter(own).copy_(_interleaved(weight, own, model.config.head_dim, back=True))

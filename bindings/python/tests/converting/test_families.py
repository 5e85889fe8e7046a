"""`wick convert` on tiny random models of each family, and files that other exporters wrote."""

from pathlib import Path

import pytest
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

import wick
from wick.__main__ import main
from wick._convert.language import LanguageModel

TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}{{ m.role }}: {{ m.content + eos_token }}\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)
TOKENS = {"vocab_size": 320, "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1, "initializer_range": 0.3}
SMALL = TOKENS | {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 256,
}
MIXED = {"sliding_window": 6, "layer_types": ["sliding_attention", "full_attention"]}
STRETCHED = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 32}
FAMILIES = {
    "llama": SMALL | {"rope_parameters": {"rope_type": "llama3", "rope_theta": 1e4, **STRETCHED}},
    "mistral": SMALL | {"sliding_window": 6},
    "qwen2": SMALL | MIXED | {"use_sliding_window": True},
    "qwen3": SMALL,
    "gemma": SMALL,
    "gemma2": SMALL | MIXED | {"attn_logit_softcapping": 2.0, "final_logit_softcapping": 5.0},
    "gemma3_text": SMALL | MIXED,
    "gpt2": TOKENS | {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 256},
}
MESSAGE = " ".join(map(str, range(50)))  # More tokens than one call takes.


@pytest.fixture(scope="module")
def tokenizer():
    made = Tokenizer(models.BPE())
    made.pre_tokenizer, made.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=320, special_tokens=["<s>", "</s>"], initial_alphabet=alphabet)
    made.train_from_iterator([Path(__file__).parents[4].joinpath("LICENSE").read_text()], trainer)
    named = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "</s>", "pad_token": "</s>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=made, chat_template=TEMPLATE, **named)


def saved(folder, tokenizer, family, **changes):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **FAMILIES.get(family, SMALL) | changes)
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model


def assert_same_replies(chat, model, tokenizer, message=MESSAGE, count=64):
    """The second is after a rewind."""
    for text in (message, message[:-3]):
        prompt = tokenizer.apply_chat_template([{"role": "user", "content": text}], add_generation_prompt=True)[
            "input_ids"
        ]
        wanted = model.generate(torch.tensor([prompt]), max_new_tokens=count, do_sample=False)[
            0, len(prompt) :
        ].tolist()
        chat.rewind()
        reply = chat.send(text, max_tokens=count)
        assert reply.text == tokenizer.decode(wanted, skip_special_tokens=True)
        assert (reply.prompt_tokens, reply.tokens) == (prompt, wanted[:-1] if reply.finish == "end" else wanted)


@pytest.mark.parametrize("family", FAMILIES)
def test_greedy_output_is_that_of_transformers(family, tokenizer, tmp_path):
    model = saved(tmp_path, tokenizer, family, tie_word_embeddings=False)
    assert main(["convert", str(tmp_path), str(tmp_path / "model.pte")]) == 0
    assert_same_replies(wick.Chat(tmp_path / "model.pte"), model, transformers.AutoTokenizer.from_pretrained(tmp_path))
    assert wick.load(tmp_path / "model.pte").fallback_reason() is None


@pytest.mark.parametrize("family, scheme", [("qwen3", "int4"), ("gpt2", "int8")])
def test_a_quantized_file_replies(family, scheme, tokenizer, tmp_path):
    saved(tmp_path, tokenizer, family, initializer_range=0.02)
    assert main(["convert", str(tmp_path), str(tmp_path / "model.pte"), "--quantize", scheme, "--context", "40"]) == 0
    chat = wick.Chat(tmp_path / "model.pte")
    assert chat.context_tokens == 40 and len(chat.complete("a", max_tokens=8).tokens) == 8


@pytest.mark.parametrize(
    "damage, words",
    [
        (lambda folder: (folder / "config.json").unlink(), "has no config.json"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"version https://git-lfs"), "weights of"),
        (lambda folder: [path.unlink() for path in folder.glob("tokenizer*")], "tokenizer"),
        (lambda folder: transformers.BertConfig(architectures=["BertModel"]).save_pretrained(folder), "is a BertModel"),
        (lambda folder: transformers.Qwen3Config(**SMALL | {"num_hidden_layers": 3}).save_pretrained(folder), "lacks"),
    ],
)
def test_a_bad_folder_is_named_and_an_earlier_file_stays(damage, words, tokenizer, tmp_path, capsys):
    saved(tmp_path, tokenizer, "qwen3")
    damage(tmp_path)
    (tmp_path / "model.pte").write_text("earlier")
    assert main(["convert", str(tmp_path), str(tmp_path / "model.pte")]) == 1
    assert words in capsys.readouterr().err.rpartition("wick convert: ")[2]
    assert (tmp_path / "model.pte").read_text() == "earlier" and not list(tmp_path.glob(".*"))


def test_a_file_of_the_form_that_optimum_executorch_writes(tokenizer, tmp_path):
    """It takes all positions and gives all logits. The package itself pins an older transformers."""

    class AllPositions(LanguageModel):
        def forward(self, tokens, positions):
            return super().forward(tokens, positions[-1:] - (tokens.shape[1] - 1))

    model = saved(tmp_path, tokenizer, "llama")
    length = torch.export.Dim("length", max=63)
    wick.export(
        AllPositions(transformers.AutoModelForCausalLM.from_pretrained(tmp_path), 256, all_logits=True),
        (torch.arange(3)[None], torch.arange(3)),
        tmp_path / "model.pte",
        dynamic_shapes=({1: length}, {0: length}),
        metadata={"get_max_seq_len": 256, "get_eos_id": 1},
        verify=False,
    )
    assert_same_replies(wick.Chat(tmp_path / "model.pte", tokenizer=tmp_path), model, tokenizer)


@pytest.mark.parametrize("use_kv_cache, enable_dynamic_shape", [(True, True), (True, False), (False, True)])
def test_a_file_of_export_llm(use_kv_cache, enable_dynamic_shape, tokenizer, tmp_path):
    from executorch.examples.models.llama import export_llama_lib
    from executorch.examples.models.llama.llama_transformer import construct_transformer
    from executorch.examples.models.llama.model_args import ModelArgs
    from executorch.extension.llm.export.config.llm_config import LlmConfig

    sizes = {"dim": 32, "n_layers": 1, "n_heads": 4, "n_kv_heads": 2, "vocab_size": 320, "multiple_of": 32}
    torch.manual_seed(0)
    model = construct_transformer(ModelArgs(**sizes)).eval()
    torch.save(model.state_dict(), tmp_path / "weights.pth")
    (tmp_path / "params.json").write_text(str(sizes).replace("'", '"'))
    tokenizer.save_pretrained(tmp_path)
    config = LlmConfig()
    config.base.checkpoint, config.base.params = str(tmp_path / "weights.pth"), str(tmp_path / "params.json")
    config.model.use_kv_cache, config.model.enable_dynamic_shape = use_kv_cache, enable_dynamic_shape
    config.export.output_name = str(tmp_path / "model.pte")
    export_llama_lib.export_llama(config)

    with pytest.raises(wick.Error, match="holds no tokenizer"):
        wick.Chat(tmp_path / "model.pte")
    reply = wick.Chat(tmp_path / "model.pte", tokenizer=tmp_path / "tokenizer.json").send("Hello", max_tokens=16)
    tokens = reply.prompt_tokens
    assert reply.text
    for token in reply.tokens:
        assert model(torch.tensor([tokens])).argmax() == token
        tokens.append(token)

"""Wick's tokenizers against the tokenizers package: real files, and each step that none of them has."""
# ruff: noqa: SIM905

import json
import random

import pytest
import tokenizers
from huggingface_hub import hf_hub_download
from tokenizers import AddedToken, Regex, decoders, models, normalizers, pre_tokenizers, processors, trainers

import wick

REAL = [
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "openai/whisper-tiny",
    "openai-community/gpt2",
    "FacebookAI/roberta-base",
    "facebook/bart-large-cnn",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "google-t5/t5-small",
    "google/flan-t5-small",
    "FacebookAI/xlm-roberta-base",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]

# Whole blocks, with their unassigned characters.
BLOCKS = [
    (0x00, 0x7F), (0x80, 0x24F), (0x250, 0x36F), (0x370, 0x3FF), (0x400, 0x52F), (0x530, 0x5FF), (0x600, 0x6FF),
    (0x900, 0x97F), (0x980, 0x9FF), (0xB80, 0xBFF), (0xE00, 0xE7F), (0x10A0, 0x10FF), (0x1100, 0x11FF),
    (0x1200, 0x137F), (0x1800, 0x18AF), (0x1E00, 0x1FFF), (0x2000, 0x206F), (0x2070, 0x22FF), (0x2460, 0x27BF),
    (0x3000, 0x30FF), (0x3130, 0x33FF), (0x4E00, 0x9FFF), (0xAC00, 0xD7AF), (0xE000, 0xE0FF), (0xF900, 0xFDFF),
    (0xFE00, 0xFFFF), (0x1D400, 0x1D7FF), (0x1F1E6, 0x1F1FF), (0x1F300, 0x1FAFF), (0x20000, 0x2FA1F),
]  # fmt: skip
WORDS = (
    "the The quick brown fox it's I'LL we've don't do not unbelievable Straße İstanbul ΟΔΟΣ naïve cafe\u0301 ǅ ﬁ "
    "1234567 3.14 ½ x_y camelCase http://a.b/c?d=1 привет мир 你好 世界 こんにちは ｶﾞ 안녕하세요 مرحبا שלום नमस्ते "
    "สวัสดี ... !? 👩\u200d👩\u200d👧 👍🏽 🇩🇪 ❤\ufe0f ▁ ## Ġ <0x41> \u200b \ufeff"
).split(" ")
GAPS = ["", " ", " ", " ", " ", "  ", "\n", "\n\n", "\r\n", "\t", "   \n ", "\xa0", "\u3000"]


def texts(count, added=(), seed=19):
    draw = random.Random(seed)

    def part():
        kind = draw.random()
        if kind < 0.05 and added:
            return draw.choice(added)
        if kind < 0.55:
            return draw.choice(WORDS)
        low, high = draw.choice(BLOCKS)
        return "".join(chr(draw.randint(low, high)) for _ in range(draw.randint(1, 6)))

    return [
        "".join(draw.choice(GAPS) + part() for _ in range(draw.randint(0, 8))) + draw.choice(GAPS) for _ in range(count)
    ]


def assert_same(theirs, own, count):
    theirs.no_truncation()
    theirs.no_padding()
    wrong = []
    for text in texts(count, [token.content for token in theirs.get_added_tokens_decoder().values()]):
        tokens = theirs.encode(text).ids
        if own.encode(text, allow_special=True) != tokens or own.decode(tokens) != theirs.decode(tokens):
            wrong.append(text)
    assert not wrong, f"{len(wrong)} differ, such as {min(wrong, key=len)!a}"


@pytest.mark.parametrize("name", REAL)
def test_a_real_tokenizer_gives_the_same_ids_and_text(name):
    path = hf_hub_download(name, "tokenizer.json")
    assert_same(tokenizers.Tokenizer.from_file(path), wick.Tokenizer(path), 10_000)


@pytest.mark.parametrize("name", ["openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"])
def test_no_text_gives_a_special_token(name):
    path = hf_hub_download(name, "tokenizer.json")
    added = tokenizers.Tokenizer.from_file(path).get_added_tokens_decoder()
    special = {number for number, token in added.items() if token.special and "unk" not in token.content.lower()}
    own = wick.Tokenizer(path)
    for text in texts(1000, [token.content for token in added.values()]):
        assert not special & set(own.encode(text, add_special=False)), ascii(text)


def trained(model, trainer, normalizer=None, pre_tokenizer=None, decoder=None, post_processor=None):
    made = tokenizers.Tokenizer(model)
    made.normalizer, made.pre_tokenizer, made.decoder, made.post_processor = (
        normalizer,
        pre_tokenizer,
        decoder,
        post_processor,
    )
    made.train_from_iterator(texts(300, seed=1), trainer)
    return made


def bytes_bpe(normalizer=None, splitter=None, **options):
    level = pre_tokenizers.ByteLevel(add_prefix_space=splitter is None, use_regex=splitter is None)
    trainer = trainers.BpeTrainer(vocab_size=900, initial_alphabet=level.alphabet(), show_progress=False)
    steps = pre_tokenizers.Sequence([splitter, level] if splitter else [level])
    return trained(models.BPE(**options), trainer, normalizer, steps, decoders.ByteLevel())


def with_byte_tokens(model, trainer_kind, normalizer, pre_tokenizer, **options):
    """As Llama 2 and Gemma are: the byte tokens are in the vocabulary, and not among the added ones."""
    special = ["<unk>", "<s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    trainer = trainer_kind(vocab_size=3000, special_tokens=special, show_progress=False, **options)
    frame = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    spec = json.loads(trained(model, trainer, normalizer, pre_tokenizer, decoders.Sequence(steps), frame).to_str())
    spec["added_tokens"], spec["model"]["byte_fallback"] = spec["added_tokens"][:2], True
    return tokenizers.Tokenizer.from_str(json.dumps(spec))


def with_added_tokens():
    made = bytes_bpe(normalizers.Lowercase())
    made.add_special_tokens([AddedToken("<a>", lstrip=True), AddedToken("<b>", rstrip=True), "<a>b"])
    made.add_tokens([AddedToken("Fox", single_word=True), AddedToken("QUICK", normalized=False), "\n\n"])
    return made


QWEN = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
BEHAVIORS = "removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"
MADE = {
    "qwen": lambda: bytes_bpe(normalizers.NFC(), pre_tokenizers.Split(Regex(QWEN), "isolated")),
    "llama 3": lambda: bytes_bpe(
        None, pre_tokenizers.Split(Regex(QWEN.replace(r"|\p{N}|", r"|\p{N}{1,3}|")), "isolated"), ignore_merges=True
    ),
    "llama 2": lambda: with_byte_tokens(
        models.BPE(unk_token="<unk>", fuse_unk=True),
        trainers.BpeTrainer,
        normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]),
        None,
        limit_alphabet=200,
    ),
    "gemma": lambda: with_byte_tokens(
        models.BPE(unk_token="<unk>"),
        trainers.BpeTrainer,
        normalizers.Replace(" ", "▁"),
        pre_tokenizers.Split(" ", "merged_with_previous"),
        limit_alphabet=200,
    ),
    "unigram with bytes": lambda: with_byte_tokens(
        models.Unigram(),
        trainers.UnigramTrainer,
        None,
        pre_tokenizers.Metaspace(prepend_scheme="first", split=False),
        unk_token="<unk>",
    ),
    "suffixes": lambda: trained(
        models.BPE(unk_token="<unk>", end_of_word_suffix="</w>"),
        trainers.BpeTrainer(special_tokens=["<unk>"], end_of_word_suffix="</w>", show_progress=False),
        pre_tokenizer=pre_tokenizers.Whitespace(),
        decoder=decoders.BPEDecoder(),
    ),
    "prefixes": lambda: trained(
        models.BPE(unk_token="<unk>", continuing_subword_prefix="##", fuse_unk=True),
        trainers.BpeTrainer(special_tokens=["<unk>"], continuing_subword_prefix="##", show_progress=False),
        pre_tokenizer=pre_tokenizers.WhitespaceSplit(),
    ),
    "added tokens": with_added_tokens,
    **{
        name: lambda name=name: bytes_bpe(getattr(normalizers, name)())
        for name in ("NFD", "NFKC", "NFKD", "Nmt", "Strip", "StripAccents")
    },
    **{
        f"{behavior}, {invert}": lambda behavior=behavior, invert=invert: bytes_bpe(
            None, pre_tokenizers.Split(Regex(r"[\se]"), behavior, invert)
        )
        for behavior in BEHAVIORS
        for invert in (False, True)
    },
    "digits": lambda: bytes_bpe(None, pre_tokenizers.Digits()),
    "punctuation": lambda: bytes_bpe(None, pre_tokenizers.Punctuation("contiguous")),
    "delimiter": lambda: bytes_bpe(None, pre_tokenizers.CharDelimiterSplit("e")),
    "fixed length": lambda: bytes_bpe(None, pre_tokenizers.FixedLength(3)),
}


@pytest.mark.parametrize("name", MADE)
def test_each_kind_of_step_gives_the_same_ids_and_text(name):
    theirs = MADE[name]()
    assert_same(theirs, wick.Tokenizer(theirs.to_str().encode()), 1000)


@pytest.mark.parametrize(
    "normalizer",
    [normalizers.BertNormalizer(), normalizers.NFKC(), normalizers.NFD(), normalizers.StripAccents()],
    ids=lambda normalizer: type(normalizer).__name__,
)
def test_every_character_is_normalized_and_split_alike(normalizer):
    theirs = bytes_bpe(normalizer, pre_tokenizers.BertPreTokenizer())
    theirs.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.BertPreTokenizer(), pre_tokenizers.ByteLevel(use_regex=False)]
    )
    own = wick.Tokenizer(theirs.to_str().encode())
    # The other planes have only ideographs, tags and private characters.
    for start in [*range(0, 0xD800, 64), *range(0xF900, 0x20000, 64), *range(0x2F800, 0x2FA40, 64), 0xE0000, 0xE0100]:
        text = "".join(f"a{chr(code)}\u0334" for code in range(start, start + 64))
        assert own.encode(text) == theirs.encode(text).ids, hex(start)

"""Chat and transcription from Python and from the command line, on the samples of tasks/test."""

import json
import shutil
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest

import wick

ROOT = Path(__file__).parents[4]
SAMPLES = ROOT / "tasks/test/samples"
CHAT, WHISPER, TONE = SAMPLES / "chat.pte", SAMPLES / "whisper.pte", SAMPLES / "tone.wav"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())["chat"]
CUE = "00:00:00,240 --> 00:00:00,300\nthth\n\n"


def command(*words, given=b""):
    done = subprocess.run([sys.executable, "-m", "wick", *map(str, words)], input=given, capture_output=True)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def tone():
    with wave.open(str(TONE)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2")


def test_a_reply_is_transformers():
    chat = wick.Chat(CHAT.read_bytes())
    reply = chat.send("Hello", max_tokens=64)
    assert (next(reply), reply.finish) == ("\x12", None)
    assert (reply.text, reply.tokens, reply.prompt_tokens) == (EXPECTED["text"], EXPECTED["tokens"], EXPECTED["prompt"])
    assert reply.finish == "max_tokens"
    assert chat.messages == [("user", "Hello"), ("assistant", reply.text)]


def test_an_earlier_reply_keeps_its_own_figures():
    chat = wick.Chat(CHAT)
    first = chat.send("Hello")
    next(first)
    chat.rewind(1)
    second = chat.send(stop="mQ")
    assert (first.text, first.tokens, first.finish) == ("\x12", [206], "cancelled")
    assert (second.text, second.finish, second.cached_tokens) == ("\x12 for", "stop", len(EXPECTED["prompt"]) - 1)


def test_sampling_draws_a_seed_unless_it_has_one():
    chat = wick.Chat(CHAT)
    texts = [chat.complete("a", temperature=2, max_tokens=20, seed=seed).text for seed in (1, 1, None, None)]
    assert texts[0] == texts[1] and texts[2] != texts[3]


@pytest.mark.parametrize("text, sampling", [("a\0", {}), ("\udce9", {}), ("a", {"top_k": -1}), ("a", {"min_p": 2})])
def test_a_bad_message_changes_nothing(text, sampling):
    chat = wick.Chat(CHAT)
    with pytest.raises(wick.InputError):
        chat.send(text, **sampling)
    assert chat.messages == []


def test_a_tokenizers_folder_gives_its_template(tmp_path):
    shutil.copy(ROOT / "tasks/test/seeds/tokenizer/byte_level.json", tmp_path / "tokenizer.json")
    (tmp_path / "tokenizer_config.json").write_text('{"bos_token": "<s>"}')
    (tmp_path / "chat_template.jinja").write_text("{{ bos_token + messages[0].content }}")
    assert wick.Chat(CHAT, tokenizer=tmp_path).send("abc").prompt_tokens == [0, 6]


def test_the_tokenizer_keeps_a_text():
    tokenizer, text = wick.Tokenizer(CHAT), "é\0🙂<|end|>"
    assert tokenizer.decode(tokenizer.encode(text)) == text
    assert tokenizer.encode("<|end|>", allow_special=True) == [401]
    assert (tokenizer.decode([401]), tokenizer.decode([401], allow_special=True)) == ("", "<|end|>")


def test_fed_audio_gives_what_its_file_does():
    transcriber = wick.Transcriber(WHISPER)
    segments = list(transcriber.transcribe(TONE.read_bytes()))
    assert [segment[:5] for segment in segments] == [(0.24, 0.3, "thth", "de", "1\n" + CUE)]
    for samples in (tone(), np.stack([tone(), tone()]).T / 32768):
        transcriber.begin()
        assert transcriber.feed(samples[:999], 16000) + transcriber.feed(samples[999:], 16000) == []
        assert transcriber.flush() == segments
    with pytest.raises(wick.InputError, match="int32"):
        transcriber.feed(tone().astype(np.int32), 16000)


def test_the_chat_command_replies_and_converses():
    assert command("chat", CHAT, "--prompt", "Hello", "--max-tokens", 64)[:2] == (0, EXPECTED["text"] + "\n")
    lines = "\ufeffHello\r\n/undo\r\n\r\nHello\r\n/exit\r\nMore".encode()
    status, text, figures = command("chat", CHAT, "--max-tokens", 3, given=lines)
    assert (status, text) == (0, "\x12 formQ\n" * 2)
    assert "(19 cached)" in figures and "tokens/s" in figures


def test_the_transcribe_command_writes_each_format(tmp_path):
    assert command("transcribe", WHISPER, "-", given=TONE.read_bytes())[:2] == (0, "thth\n")
    assert (
        command("transcribe", WHISPER, "-", "--live", 16000, "--format", "srt", given=tone().tobytes())[1]
        == "1\n" + CUE
    )
    assert command("transcribe", WHISPER, TONE, "--output", tmp_path / "a.vtt")[:2] == (0, "")
    assert (tmp_path / "a.vtt").read_text() == "WEBVTT\n\n" + CUE.replace(",", ".")


def test_a_failed_transcription_leaves_an_earlier_output(tmp_path):
    (tmp_path / "cut.flac").write_bytes((SAMPLES / "tone.flac").read_bytes()[:-100])
    (tmp_path / "a.txt").write_text("earlier")
    status, _, message = command("transcribe", WHISPER, tmp_path / "cut.flac", "--output", tmp_path / "a.txt")
    assert status == 1 and "cut.flac: it is damaged or cut off" in message
    assert (tmp_path / "a.txt").read_text() == "earlier" and len(list(tmp_path.iterdir())) == 2


def test_the_example_needs_neither_pytorch_nor_numpy():
    script = [sys.executable, "-X", "importtime", ROOT / "examples/python/transcribe.py", WHISPER, TONE]
    done = subprocess.run(script, capture_output=True, text=True, check=True)
    assert done.stdout.endswith("] thth\n") and "torch" not in done.stderr and "numpy" not in done.stderr

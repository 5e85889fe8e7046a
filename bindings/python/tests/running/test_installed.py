"""What the wheel puts into an environment, and the example that needs nothing more."""

import importlib.metadata
import subprocess
import sys
import sysconfig
import wave
from pathlib import Path

import numpy as np

import wick

EXAMPLES = Path(__file__).parents[4] / "examples"


def test_one_typed_wheel_serves_every_python():
    distribution = importlib.metadata.distribution("wick")
    assert "Tag: py3-none-" in distribution.read_text("WHEEL") and "none-any" not in distribution.read_text("WHEEL")
    assert distribution.version == wick.__version__
    assert Path(wick.__file__).with_name("py.typed").exists()


def test_executor_runner_is_a_command(tmp_path):
    runner, folder = Path(sysconfig.get_path("scripts"), "executor_runner"), EXAMPLES / "denoise"
    flags = [f"--model_path={folder}/denoiser.pte", f"--inputs={folder}/noisy.wav", "--output_file=out"]
    subprocess.run([runner, *flags], cwd=tmp_path, check=True)
    assert (tmp_path / "out-0.bin").stat().st_size > 0


def test_the_denoiser_gives_pytorchs_result(tmp_path):
    command = [sys.executable, EXAMPLES / "python/denoise.py", EXAMPLES / "denoise/noisy.wav", "clean.wav"]
    subprocess.run(command, cwd=tmp_path, check=True)
    with wave.open(str(tmp_path / "clean.wav")) as file:
        got = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768
    # Python's wave module cannot read float samples. They end the file.
    want = np.frombuffer((EXAMPLES / "denoise/denoised_by_pytorch.wav").read_bytes()[-4 * len(got) :], "<f4")
    np.testing.assert_allclose(got, want, atol=1e-4)


def test_the_firmware_command_writes_sources_or_names_the_cause(tmp_path):
    def firmware(*paths):
        return subprocess.run(
            [sys.executable, "-m", "wick", "firmware", *paths], cwd=tmp_path, capture_output=True, text=True
        )

    assert "keywords.h: 48848 bytes of flash" in firmware(EXAMPLES / "firmware/keywords.pte", "library").stdout
    assert (tmp_path / "library/src/wick/firmware.h").exists()
    refused = firmware("missing.pte", "other")
    assert refused.returncode == 1 and refused.stderr.startswith("wick firmware: missing.pte: ")

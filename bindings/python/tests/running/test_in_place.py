"""Calls that copy nothing."""

import gc
from pathlib import Path

import numpy as np
import pytest

import wick

DENOISER = Path(__file__).parents[4] / "examples/denoise/denoiser.pte"


def test_a_loop_fills_the_input_and_reads_its_own_buffer():
    program = wick.load(DENOISER)
    out = np.zeros(program.signature().outputs[0].shape, np.float32)
    place = program.input_place(0, (1, 4000))
    for seed in range(3):
        wave = np.random.default_rng(seed).standard_normal((1, 4000), np.float32)
        expected = program(wave)
        place[:] = wave
        (got,) = program.run_in_place([place], [out])
        assert np.shares_memory(got, out)
        np.testing.assert_array_equal(got, expected)


def test_a_place_keeps_its_program_alive():
    place = wick.load(DENOISER).input_place(0)
    gc.collect()
    place[:] = 1
    assert place.sum() == place.size


@pytest.mark.parametrize(
    ("out", "words"),
    [
        (np.zeros(4, np.float32), "but its buffer only 16"),
        (np.zeros(1 << 20), "it is float32, but its buffer is float64"),
        (np.zeros(1 << 21, np.float32)[::2], "row-major"),
        ([0.0], "array or tensor"),
    ],
)
def test_an_unfit_buffer_is_named(out, words):
    with pytest.raises(wick.InputError, match=f"forward: output 0: .*{words}"):
        wick.load(DENOISER).run_in_place([np.zeros((1, 4000), np.float32)], [out])


def test_a_place_is_no_larger_than_its_input():
    with pytest.raises(wick.InputError, match="not within"):
        wick.load(DENOISER).input_place(0, (2, 4000))

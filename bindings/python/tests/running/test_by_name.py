"""Names, results in the model's structure, metadata and the seed. named.pte is Named, of the export tests."""

from pathlib import Path

import numpy as np
import pytest

import wick

TESTDATA = Path(__file__).parents[4] / "test/api/testdata"
NAMED = TESTDATA / "named.pte"
X, TOTAL, GAIN = np.float32([1, 2]), np.float32([10, 20]), np.float32([3, 4])


def test_the_signature_has_names():
    signature = wick.load(NAMED).signature()
    assert [value.name for value in signature.inputs] == ["x", "state.total", "bias", "gain"]
    assert [value.name for value in signature.outputs] == ["state.total", "y", "more.0.low", "more.0.high", "more.1"]


@pytest.mark.parametrize(
    ("inputs", "keywords"),
    [
        ((X, TOTAL, None, GAIN), {}),
        ((X, {"total": TOTAL}, None), {"gain": GAIN}),
        ((X,), {"gain": GAIN, "state": {"total": TOTAL}}),
        ((), {"gain": GAIN, "bias": None, "state.total": TOTAL, "x": X}),
    ],
)
def test_any_input_may_come_by_name(inputs, keywords):
    total, y, *_ = wick.load(NAMED)(*inputs, **keywords)
    assert (total.tolist(), y.tolist()) == ([11, 22], [3, 8])


@pytest.mark.parametrize(
    ("inputs", "keywords", "message"),
    [
        ((X, TOTAL), {"gian": GAIN}, "no input 'gian'; it takes (x=_, state={'total': _}, bias=_, gain=_)"),
        ((X, TOTAL), {"x": X, "gain": GAIN}, "two values for 'x'"),
        ((X,), {"state": TOTAL, "state.total": TOTAL}, "two values for 'state.total'"),
        ((X,), {"gain": GAIN}, "no value for 'state.total'"),
        ((X,), {"state": {"sum": TOTAL}, "gain": GAIN}, "belongs under ['total']"),
        ((X, TOTAL), {"gain": [GAIN, GAIN]}, "'gain' holds 1 inputs, but got 2"),
    ],
)
def test_names_that_do_not_fit_are_refused(inputs, keywords, message):
    with pytest.raises(wick.InputError) as raised:
        wick.load(NAMED)(*inputs, **keywords)
    assert message in str(raised.value)


def test_results_in_the_models_structure():
    program = wick.load(NAMED, structured=True)
    total, result = program(X, TOTAL, gain=GAIN)
    assert total.tolist() == [11, 22] and list(result) == ["y", "more"]
    assert result["more"][0].high.tolist() == [2, 3] and result["more"][1:] == [None]
    assert program.run("noise", X).shape == (2,)


def test_a_later_version_of_the_names_is_passed_over():
    program = wick.load(NAMED.read_bytes().replace(b'"wick":1', b'"wick":2'), structured=True)
    assert [value.name for value in program.signature().inputs] == ["0", "1", "2", "3"]
    assert len(program(X, TOTAL, None, GAIN)) == 5


def test_metadata():
    metadata = wick.load(NAMED).metadata
    assert metadata.pop("window").tolist() == [0.5, 1]
    assert metadata == {"sample_rate": 8000, "labels": ["yes", "no"]}
    assert wick.load(TESTDATA / "nested.pte").metadata == {}


def test_the_seed_decides_the_noise():
    def noise(**options):
        return tuple(wick.load(NAMED, **options).run("noise", X))

    assert noise() == noise(seed=0) and noise(seed=7) == noise(seed=np.int64(7))
    assert len({noise(seed=seed) for seed in (0, 7, 2**64 - 1, None)} | {noise(seed=None)}) == 5
    with pytest.raises(ValueError, match="the seed is -1"):
        noise(seed=-1)

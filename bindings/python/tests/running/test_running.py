"""wick.load and Program, on the committed conformance cases. Needs only NumPy."""

import collections
import copy
import gc
import subprocess
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import wick

ROOT = Path(__file__).parents[4]
DENOISER = ROOT / "examples/denoise/denoiser.pte"
TESTDATA = ROOT / "test/api/testdata"


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    with tarfile.open(ROOT / "test/conformance/exported.tar.gz") as archive:
        for member in archive:
            if member.isfile() and member.name.startswith(("programs/", "audio/complex", "edges/", "dtypes/")):
                (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder


def inputs_of(case, call=0):
    return [np.load(file) for file in sorted(case.glob(f"{call}.in*.npy"))]


def numbers_in(array):
    """NumPy itself cannot compute in bfloat16."""
    array = np.asarray(array)
    is_bfloat16 = array.dtype.kind == "V"
    return (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32) if is_bfloat16 else array


def assert_gives(outputs, case, call=0, tolerance=1e-4):
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    assert sum(output is not None for output in outputs) == len(list(case.glob(f"{call}.out*.npy")))
    for index, output in enumerate(outputs):
        if output is not None:
            got, want = numbers_in(output), numbers_in(np.load(case / f"{call}.out{index}.npy"))
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("reference", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        "audio/complex64-arithmetic",
        "audio/complex128-arithmetic",
        "audio/complex-ratio-mask-xnnpack",
        "dtypes/casts",
        "dtypes/half-with-bfloat16",
        "edges/dtypes/index-bfloat16",
        "edges/shapes/empty-cat",
        "edges/shapes/rank0-add-int64",
        "programs/dynamic/nonzero",
        "programs/io/channels_last",
        "programs/io/input_mutation",
        "programs/io/nested_empty_and_rank_0",
    ],
)
def test_gives_pytorchs_results(cases, name, reference):
    inputs = inputs_of(cases / name)
    before = [array.tobytes() for array in inputs]
    assert_gives(wick.load(cases / name / "model.pte", reference=reference)(*inputs), cases / name)
    assert [array.tobytes() for array in inputs] == before


def in_random_layout(array, random):
    """The same values with permuted, gapped or reversed axes, and maybe byte-swapped or misaligned."""
    order = random.permutation(array.ndim)
    steps = random.choice([1, 1, 1, 2, 3, -1], array.ndim)
    dtype = array.dtype.newbyteorder(random.choice(["=", "=", "=", ">"]))
    shape = [array.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    offset = random.choice([0, 0, 0, 1])
    memory = np.zeros(offset + np.prod(shape) * dtype.itemsize, np.uint8)[offset:].view(dtype).reshape(shape)
    view = memory[tuple(slice(None, None, step) for step in steps)].transpose(np.argsort(order))
    view[...] = array
    return view


@pytest.mark.parametrize("name", ["programs/io/channels_last", "audio/complex64-arithmetic"])
def test_an_inputs_layout_never_matters(cases, name):
    program, random = wick.load(cases / name / "model.pte"), np.random.default_rng(0)
    for _ in range(100):
        assert_gives(program(*(in_random_layout(array, random) for array in inputs_of(cases / name))), cases / name)


def test_takes_a_broadcast_read_only_input(cases):
    case = cases / "programs/io/wrong_inputs"
    shape = inputs_of(case)[0].shape
    assert np.array_equal(wick.load(case / "model.pte")(np.broadcast_to(np.float32(3), shape)), np.full(shape, -3))


def test_plain_numbers_and_none_stay_plain(cases):
    case = cases / "programs/io/numbers_in"
    inputs = [array.item() if array.ndim == 0 else array for array in inputs_of(case)]
    assert_gives(wick.load(case / "model.pte")(*inputs), case)

    case = cases / "programs/io/none_and_numbers_out"
    outputs = wick.load(case / "model.pte")(*inputs_of(case))
    assert_gives(outputs, case)
    assert [type(output) for output in outputs] == [type(None), np.ndarray, int, type(None), float, bool]


def test_nested_inputs_are_flattened(cases):
    case = cases / "audio/complex64-arithmetic"
    a, b = inputs_of(case)
    assert_gives(wick.load(case / "model.pte")({"z": [a], "a": (b,)}), case)


# nested.pte is (x + d["left"] - 10 * d["right"][0] + 100 * d["right"][1][7]) * scale + shift, from the stock exporter,
# with the keyword arguments in the order shift, scale.
X, A, B, C, SHIFT, SCALE = (np.full(2, value, np.float32) for value in (1, 2, 3, 4, 5, 6))
D = {"left": A, "right": [B, {7: C}]}


@pytest.mark.parametrize(
    ("inputs", "keywords"),
    [
        ((X, D), {"shift": SHIFT, "scale": SCALE}),
        ((X, {"right": (B, {7: C}), "left": A}), {"scale": SCALE, "shift": SHIFT}),
        ((X, collections.namedtuple("D", "right left")([B, {7: C}], A), SHIFT, SCALE), {}),
        ((X, D, {"scale": SCALE, "shift": SHIFT}), {}),
        ((X, A, B, C, SHIFT, SCALE), {}),
        ((X, A, B, C), {"scale": SCALE, "shift": SHIFT}),
        (([X, A, B, C, SHIFT, SCALE],), {}),
        ((X, {"right": [B, C], "left": A}, SHIFT, SCALE), {}),
        (({"x": X, "d": {"right": [B, {7: C}], "left": A}, "shift": SHIFT, "scale": SCALE},), {}),
    ],
)
def test_inputs_are_matched_by_their_keys(inputs, keywords):
    program = wick.load(TESTDATA / "nested.pte")
    assert program(*inputs, **keywords).tolist() == [2243, 2243]
    assert program.run("forward", *inputs, **keywords).tolist() == [2243, 2243]


@pytest.mark.parametrize(
    ("inputs", "keywords", "message"),
    [
        ((X, {"lift": A, "right": [B, C]}, SHIFT, SCALE), {}, "input 1 is under ['lift'], but belongs under ['left']"),
        ((X, {"left": A, "right": [B, {8: C}]}, SHIFT, SCALE), {}, "input 3 is under ['right'][8]"),
        ((X, {"left": [A, B], "right": [C]}, SHIFT, SCALE), {}, "input 2 is under ['left']"),
        ((X, {"right": [B, C]}, A, SHIFT, SCALE), {}, "input 1 is under ['right']"),
        ((X, D | {"more": SHIFT}, SCALE), {}, "input 4 is under ['more']"),
        ((X, collections.namedtuple("D", "right lift")([B, C], A), SHIFT, SCALE), {}, "input 1 is under ['right']"),
        (([X, A], B, C, SHIFT, SCALE), {}, "inputs 0 to 1 are grouped, but 1 to 3 belong together"),
        (
            (X, D),
            {"shift": SHIFT, "scales": SCALE},
            "no input 'scales'; it takes (_, {'left': _, 'right': [_, {7: _}]}, shift=_, scale=_)",
        ),
        ((X, D, SCALE), {"shift": SHIFT}, "got two values for 'shift'"),
        ((X, D), {}, "takes 6 inputs, but got 4"),
    ],
)
def test_inputs_that_contradict_the_file_are_refused(inputs, keywords, message):
    with pytest.raises(wick.InputError) as raised:
        wick.load(TESTDATA / "nested.pte")(*inputs, **keywords)
    assert str(raised.value).startswith("forward") and message in str(raised.value)


@pytest.mark.parametrize("damage", [(b"[1, {", b"T2#1#"), (b"context", b"contest")])
def test_a_file_whose_keys_cannot_be_read_takes_inputs_in_order(damage):
    contents = (TESTDATA / "nested.pte").read_bytes()
    assert damage[0] in contents
    program = wick.load(contents.replace(*damage))
    assert program(X, D, SHIFT, SCALE).tolist() == [2243, 2243]
    with pytest.raises(wick.InputError, match="keywords"):
        program(X, D, shift=SHIFT, scale=SCALE)


def test_a_dict_whose_keys_cannot_be_read_leaves_the_keywords():
    contents = (TESTDATA / "nested.pte").read_bytes()
    assert b'\\"left\\", ' in contents
    program = wick.load(contents.replace(b'\\"left\\", ', b" " * 10))
    assert program(X, D, scale=SCALE, shift=SHIFT).tolist() == [2243, 2243]


def test_opens_a_bundled_program():
    for source in (TESTDATA / "bundled.bpte", (TESTDATA / "bundled.bpte").read_bytes()):
        assert wick.load(source)(np.float32([1, 10, 100])).tolist() == [2, 30, 500]


def test_state_may_be_any_bytes_like_object(cases):
    case = cases / "programs/state/shared_stored_start"
    program = wick.load(case / "model.pte")
    program.run("add", *inputs_of(case))
    state = program.save_state()
    for form in (bytearray(state), memoryview(state), np.frombuffer(state, np.uint8).repeat(2)[::2]):
        program.reset()
        assert program.save_state() != state
        program.restore_state(form)
        assert program.save_state() == state
    with pytest.raises(TypeError, match="bytes-like"):
        program.restore_state(len(state))


def test_outputs_outlive_the_next_call_and_the_program(cases):
    case = cases / "programs/dynamic/bound"
    program = wick.load(case / "model.pte")
    outputs = [program(*inputs_of(case, call)) for call in range(4)]
    del program
    gc.collect()
    for call, output in enumerate(outputs):
        assert_gives(output, case, call)


@pytest.mark.parametrize("form", [str, Path, Path.read_bytes, lambda path: memoryview(b"." + path.read_bytes())[1:]])
def test_loads_paths_and_bytes_with_data_files(cases, form):
    case = cases / "programs/data/ptd_two_files"
    program = wick.load(form(case / "model.pte"), (form(file) for file in case.glob("*.ptd")))
    gc.collect()
    assert_gives(program(*inputs_of(case)), case)


def test_a_bytearray_may_change_after_loading(cases):
    case = cases / "programs/data/ptd"
    contents = bytearray((case / "model.pte").read_bytes())
    program = wick.load(contents, next(case.glob("*.ptd")))
    contents[:] = bytes(len(contents))
    assert_gives(program(*inputs_of(case)), case)


def test_state_is_shared_reset_saved_and_restored(cases):
    case = cases / "programs/state/shared_stored_start"
    methods = ["add", "read", "scale", "add", "read"]

    def replay(program, calls):
        for call in calls:
            assert_gives(program.run(methods[call], *inputs_of(case, call)), case, call)

    first, second = wick.load(case / "model.pte"), wick.load(case / "model.pte")
    replay(first, range(3))
    state = first.save_state()
    with pytest.raises(wick.Error):
        second.restore_state(state[:-1])
    second.restore_state(state)
    replay(second, range(3, 5))
    first.reset()
    replay(first, range(5))


def test_lists_methods_with_dtypes_shapes_and_bounds(cases):
    assert sorted(wick.load(cases / "programs/methods/two/model.pte").methods) == ["decode", "encode"]
    assert wick.load(DENOISER).signature().inputs == (wick.ValueInfo("tensor", "float32", (1, 960000), dynamic=True),)
    signature = wick.load(cases / "programs/io/none_and_numbers_out/model.pte").signature("forward")
    assert [output.kind for output in signature.outputs] == ["none", "tensor", "number", "none", "number", "number"]
    assert not signature.inputs[0].dynamic


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ((np.zeros((1, 2000)),), "input 0.*float32.*float64"),
        ((np.zeros((1, 960001), np.float32),), "input 0.*960001"),
        ((), "takes 1 inputs, but got 0"),
        ((np.array(["a"]),), "input 0: Wick has no dtype"),
        ((object(),), "input 0: .* got object"),
        ((2**63,), "does not fit in int64"),
    ],
)
def test_a_refused_input_is_named_and_harmless(inputs, message):
    program = wick.load(DENOISER)
    with pytest.raises(wick.InputError, match=message):
        program(*inputs)
    assert program(np.zeros((1, 2000), np.float32)).shape == (1, 2000)


def test_failures_carry_the_runtimes_message(cases, tmp_path):
    case = cases / "edges/refuse/embedding-out-of-range"
    with pytest.raises(wick.Error, match=r"forward #\d+ aten::embedding"):
        wick.load(case / "model.pte")(np.full_like(inputs_of(case)[0], 10**6))
    with pytest.raises(wick.Error, match="no method 'encode', only 'forward'"):
        wick.load(DENOISER).run("encode")
    with pytest.raises(wick.Error, match=r"absent\.pte"):
        wick.load(tmp_path / "absent.pte")
    for damaged in (b"", b"not a program", DENOISER.read_bytes()[:1000]):
        with pytest.raises(wick.Error):
            wick.load(damaged)
    with pytest.raises(wick.Error, match="data file"):
        wick.load(cases / "programs/data/ptd/model.pte").signature()
    with pytest.raises(wick.Error, match="limit"):
        wick.load(DENOISER, memory_limit=1 << 20).signature()
    with pytest.raises(wick.Error, match="instructions"):
        wick.load(DENOISER, instruction_limit=2)(np.zeros((1, 2000), np.float32))
    with pytest.raises(ValueError, match="negative"):
        wick.load(DENOISER, threads=-1)
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.copy(wick.load(DENOISER))


def test_says_why_a_method_runs_as_written():
    assert "written twice" in wick.load(TESTDATA / "written_twice.pte").fallback_reason()
    assert wick.load(TESTDATA / "written_twice.pte", reference=True).fallback_reason() is None
    assert wick.load(DENOISER).fallback_reason("forward") is None


def test_threads_may_share_a_program(cases):
    case = cases / "programs/dynamic/bound"
    program, calls = wick.load(case / "model.pte"), [0, 1, 2, 3] * 100
    inputs = [inputs_of(case, call) for call in range(4)]
    with ThreadPoolExecutor(4) as pool:
        for call, output in zip(calls, pool.map(lambda call: program(*inputs[call]), calls), strict=True):
            assert_gives(output, case, call)


def test_other_threads_run_during_a_call():
    program, wave = wick.load(DENOISER, threads=1), np.zeros((1, 160000), np.float32)
    program(wave)
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Now a thread runs only when another lets go of the GIL.
    try:
        go.set()
        assert any(program(wave) is not None and ran for _ in range(100))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_running_does_not_import_pytorch():
    script = f"import sys, wick; wick.load({str(DENOISER)!r}).signature(); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_exporting_without_pytorch_says_what_to_install():
    script = "import sys, wick; sys.modules['torch'] = None; wick.export"
    assert ".[export]" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr

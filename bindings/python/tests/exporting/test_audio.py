"""Spectral and complex models that the stock exporter refuses, unrolls or fixes at one size."""

import pytest
import torch
from conftest import Net, assert_same, dynamic, plans_in
from torch import nn
from torch.export import Dim


def stft_and_back(n_fft, hop, length=None, **options):
    def forward(m, x):
        window = getattr(m, "window", None)
        spectrum = torch.stft(x, n_fft, hop, window=window, return_complex=True, **options)
        wanted = x.shape[-1] if length == "input" else length
        return spectrum, torch.istft(
            spectrum * 0.5, n_fft, hop, window=window, length=wanted, return_complex=x.is_complex(), **options
        )

    return forward


@pytest.mark.filterwarnings("ignore:A window was not provided")
def test_a_full_size_stereo_round_trip_is_short(exported, path):
    def forward(m, x):
        spectrum = torch.stft(x.reshape(2, -1), 4096, 1024, normalized=True, return_complex=True)
        return torch.istft(spectrum, 4096, 1024, normalized=True, length=x.shape[-1]).reshape(x.shape)

    wave = torch.randn(1, 2, 895088)
    torch.testing.assert_close(exported(Net(forward), (wave,))(wave), wave, rtol=0, atol=1e-4)
    assert len(plans_in(path)[0].chains[0].instructions) < 100


@pytest.mark.filterwarnings("ignore:The length of signal is shorter")
@pytest.mark.parametrize(
    ("shape", "dtype", "n_fft", "window", "options"),
    [
        ((3, 900), torch.float32, 441, 441, {}),
        ((300,), torch.float64, 33, 20, {"win_length": 20, "normalized": True, "length": 250}),
        ((2, 300), torch.float32, 32, 32, {"center": False, "onesided": False, "length": 330}),
        ((2, 300), torch.complex64, 32, 32, {"length": "input"}),
    ],
)
def test_istft_takes_any_batch_size_and_options(round_trip, shape, dtype, n_fft, window, options):
    model = Net(stft_and_back(n_fft, n_fft // 4, **options), window=torch.hamming_window(window, dtype=dtype.to_real()))
    round_trip(model, (torch.randn(shape, dtype=dtype),))


@pytest.mark.parametrize(("n_fft", "hop", "length"), [(400, 160, "input"), (63, 20, None)])
def test_stft_and_istft_take_named_dynamic_sizes(round_trip, n_fft, hop, length):
    calls = [(torch.randn(shape),) for shape in [(1, 2000), (3, 201), (2, 4000), (1, 777), (2, 1600)]]
    shapes = dynamic({0: Dim("batch", max=3), 1: Dim("samples", max=4000)})
    model = Net(stft_and_back(n_fft, hop, length), window=torch.hamming_window(n_fft))
    round_trip(model, *calls, dynamic_shapes=shapes)


def test_a_transform_over_a_dynamic_axis_keeps_it_dynamic(round_trip):
    def forward(m, z):
        spectrum = torch.fft.rfft(z.real, norm="ortho")
        return torch.fft.fft(z, norm="ortho"), torch.fft.ifft(z), torch.fft.irfft(spectrum, z.shape[1], norm="ortho")

    calls = [(torch.randn(2, length, dtype=torch.complex64),) for length in (20, 7, 64)]
    round_trip(Net(forward), *calls, dynamic_shapes=dynamic({1: Dim("n", min=4, max=64)}))


def test_unfold_and_view_as_complex_after_a_trainable_layer(round_trip):
    def forward(m, x):
        z = torch.view_as_complex(m.layer(x.unfold(1, 8, 4)).unflatten(-1, (3, 2)))
        return z * z.conj() / (z.abs() + 1), z.exp() * m.gain

    model = Net(forward, layer=nn.Linear(8, 6), gain=nn.Parameter(torch.randn(3, dtype=torch.complex64)))
    round_trip(model, (torch.randn(2, 20),))


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex128])
def test_python_complex_numbers(round_trip, dtype):
    def forward(m, x):
        z = (1j * x).exp() + (0.1 - 2j)
        filled = torch.full((4,), 1 + 2j), torch.full_like(z, 3j), z.masked_fill(x.real > 0, 2j)
        return z, 1j - x, x / 2j, 2j / z, z**0.5j, 2j**x, z == 1j, x.sum() * 1j, torch.arange(4) * 1j, filled

    round_trip(Net(forward), (torch.randn(4, dtype=dtype),), tolerance=1e-4 if dtype == torch.float32 else 1e-12)


def test_a_beamformer_solves_and_inverts(round_trip):
    def forward(m, noise, steering):
        covariance = noise @ noise.mH + torch.eye(3)
        return torch.linalg.solve(covariance, steering), torch.linalg.inv(covariance), torch.linalg.cholesky(covariance)

    round_trip(Net(forward), tuple(torch.randn(5, 3, width, dtype=torch.complex64) for width in (8, 1)))


def test_a_slice_of_a_convolutions_weight(round_trip):
    model = Net(lambda m, x: m.layer(x) + torch.conv1d(x[..., 1:-1], m.layer.weight[..., :1]), layer=nn.Conv1d(4, 4, 3))
    round_trip(model, (torch.randn(1, 4, 10),))


@pytest.mark.parametrize(
    "layer",
    [
        lambda: nn.LSTM(4, 6, bidirectional=True, batch_first=True),
        lambda: nn.LSTM(4, 6, proj_size=3, bias=False, batch_first=True),
        lambda: nn.GRU(4, 6, num_layers=2, batch_first=True),
        lambda: nn.RNN(4, 6, batch_first=True),
    ],
)
def test_recurrent_layers_take_a_dynamic_length(round_trip, layer):
    calls = [(torch.randn(2, length, 4),) for length in (5, 1, 20)]
    round_trip(Net(lambda m, x: m.layer(x), layer=layer()), *calls, dynamic_shapes=dynamic({1: Dim("time", max=20)}))


def test_torch_tensors_of_any_layout_go_in_and_tensors_come_out(exported):
    model = Net(lambda m, image, z: (image + image, z * z))
    image, z = torch.randn(2, 3, 4, 5, dtype=torch.bfloat16), torch.randn(4, 4, dtype=torch.complex64)
    program = exported(model, (image, z))
    assert_same(program, model, image.contiguous(memory_format=torch.channels_last), z.mH)
    assert_same(program, model, image[:1].expand_as(image), z.clone().requires_grad_())

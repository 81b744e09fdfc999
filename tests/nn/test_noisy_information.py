import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

import infoflow as fl
from infoflow.nn import noisy_information


@pytest.fixture(autouse=True)
def _seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def at_fixed_noise(signal, **options):
    with torch.random.fork_rng():
        torch.manual_seed(1)
        return noisy_information(signal, **options)


def by_quadrature(centres, sigma):
    def integrand(t):
        return special.entr(stats.norm.pdf(t, centres, sigma).mean())

    return integrate.quad(integrand, -12, 12)[0] - stats.norm.entropy(scale=sigma)


def test_value_and_gradient_against_quadrature():
    points, scale = torch.tensor([-1.0, 0.2, 0.5, 2.0]), torch.tensor(1.0, requires_grad=True)
    value = noisy_information(scale * points.repeat(50), sigma=0.7, n_draws=100)
    value.backward()
    below, exact, above = (by_quadrature(gain * points.numpy(), 0.7) for gain in (0.99, 1, 1.01))
    assert value.item() == pytest.approx(exact, abs=0.015)
    assert scale.grad.item() == pytest.approx((above - below) / 0.02, abs=0.02)


def test_classes_of_unequal_size_against_quadrature():
    signal = torch.tensor([-1.0, 1.0, 0.0, 0.3, 3.0, 0.1]).repeat(40)
    labels = torch.tensor([7, 7, -2, -2, -2, 0]).repeat(40)
    exact = by_quadrature([-1, 1], 0.7) * 2 / 6 + by_quadrature([0, 0.3, 3], 0.7) * 3 / 6
    found = noisy_information(signal, sigma=0.7, given=labels, n_draws=50)
    assert found.item() == pytest.approx(exact, abs=0.015)


def test_it_agrees_with_information_flow():
    labels = torch.arange(200) % 4
    signal = (torch.randn(200, 3) + labels[:, None] - 1.5).tanh()
    model = torch.nn.Sequential(fl.nn.GaussianNoise(0.3))
    (record,) = fl.nn.information_flow(model, signal, labels=labels, rng=0).records
    # T depends on Y through X alone, so I(X;T|Y) = I(X;T) − I(Y;T).
    for classes, expected in ((None, record.i_x), (labels, record.i_x - record.i_y)):
        draws = torch.stack(
            [noisy_information(signal, sigma=0.3, given=classes) for _ in range(99)]
        )
        error = math.hypot(draws.std() / math.sqrt(99), record.i_x_stderr + record.i_y_stderr)
        assert draws.mean().item() == pytest.approx(expected, abs=3 * error)
        assert error < 0.02


@pytest.mark.parametrize("labels", [None, torch.tensor([0, 1, 1, 0, 2, 1])])
@pytest.mark.parametrize("n_draws", [1, 2])
def test_gradcheck_at_fixed_noise(labels, n_draws):
    signal = torch.randn(6, 2, dtype=torch.float64, requires_grad=True)
    options = {"sigma": 0.8, "given": labels, "n_draws": n_draws}
    assert torch.autograd.gradcheck(lambda rows: at_fixed_noise(rows, **options), signal)


def test_gradcheck_across_blocks():
    signal = torch.randn(600, 2, dtype=torch.float64, requires_grad=True)
    options = {"sigma": 0.8, "given": torch.arange(600) % 3}
    assert torch.autograd.gradcheck(
        lambda rows: 600 * at_fixed_noise(rows, **options), signal, fast_mode=True
    )


def test_the_graph_keeps_memory_linear_in_the_batch():
    sizes = {}

    def count(tensor):
        sizes[tensor.data_ptr()] = tensor.numel()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(count, lambda rows: rows):
        noisy_information(torch.randn(2000, 2, requires_grad=True), sigma=1)
    assert 0 < sum(sizes.values()) < 20 * 2000


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 40), st.integers(1, 5), st.floats(-4, 4))
def test_it_is_at_most_ln_n_and_ignores_shift_and_scale(n_rows, width, log_sigma):
    signal, sigma = torch.randn(n_rows, width, dtype=torch.float64), 10**log_sigma
    value = at_fixed_noise(signal, sigma=sigma).item()
    assert value <= math.log(n_rows) + 1e-12
    assert at_fixed_noise(3 * signal + 50, sigma=3 * sigma).item() == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_wide_layers_with_little_noise_under_autocast(dtype):
    """Distances by a float32 product would be wrong here by whole nats."""
    signal = torch.randn(8, 4, 8, 8).sign().repeat(4, 1, 1, 1).to(dtype).requires_grad_()
    with torch.autocast("cpu"):
        value = noisy_information(signal, sigma=0.005)
    value.backward()
    assert value == torch.tensor(math.log(8)).to(dtype)
    assert signal.grad.isfinite().all()


def test_rows_alone_in_their_classes_add_nothing():
    signal = torch.randn(5, 2, requires_grad=True)
    value = noisy_information(signal, sigma=1, given=torch.arange(5))
    value.backward()
    assert value.item() == pytest.approx(0, abs=1e-12)
    assert signal.grad.abs().max() < 1e-12


def test_it_compiles_as_one_graph():
    signal, labels = torch.randn(20, 2, requires_grad=True), torch.arange(20) % 2
    results = []
    compiled = torch.compile(noisy_information, fullgraph=True, backend="eager")
    for function in (noisy_information, compiled):
        torch.manual_seed(0)
        value = function(signal, sigma=0.5, given=labels, n_draws=2)
        results.append((value, torch.autograd.grad(value, signal)))
    torch.testing.assert_close(*results)


@pytest.mark.parametrize(
    ("signal", "options", "message"),
    [
        (torch.zeros(4), {"sigma": 0}, "sigma must be a positive"),
        (torch.zeros(4), {"sigma": torch.ones(())}, "pass signal / sigma"),
        (torch.zeros(4), {"n_draws": 0}, "n_draws must be"),
        (torch.zeros(0, 2), {}, "a row for each sample"),
        (torch.arange(4), {}, "signal must hold floats"),
        (torch.zeros(4), {"given": torch.zeros(4)}, "integer or boolean class labels"),
        (torch.zeros(4), {"given": torch.arange(3)}, "given has 3 rows"),
    ],
)
def test_bad_input_names_its_cause(signal, options, message):
    with pytest.raises(fl.InputError, match=message):
        noisy_information(signal, **{"sigma": 1.0} | options)

"""`information_flow` against quadrature and closed forms."""

import math

import numpy as np
import pytest
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from network_truths import bent_case, cube_case, dense, linear_case, unit_gaussian_information
from torch import nn

import infoflow as fl

pytestmark = pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")


def assert_close(record, name, truth, width=0.08):
    value, low, high = (getattr(record, name + end) for end in ("", "_low", "_high"))
    assert value == pytest.approx(truth, abs=0.02)
    assert low <= truth <= high
    assert low <= value <= high
    assert high - low < width


@pytest.mark.parametrize(("weight", "bias"), [(1, 0.0), (1, -2.0), (2, -4.0), (5, -10.0)])
def test_one_neuron(weight, bias):
    task, model = fl.datasets.one_neuron(), nn.Sequential(dense([[weight]], bias), nn.Tanh())
    truth = task.information(weight, bias, 0.05)
    with fl.nn.add_noise(model, ["1"], sigma=0.05):
        bounded = fl.nn.information_flow(model, task.inputs, labels=task.labels, rng=0)
        published = fl.nn.information_flow(model, task.inputs, method="propagation", rng=0)
    assert_close(bounded.records[0], "i_x", truth)
    assert published.records[0].i_x == pytest.approx(truth, abs=0.01)


@pytest.mark.parametrize(("d", "sigma"), [(2, 0.5), (7, 1.0)])
@pytest.mark.parametrize("method", ["auto", "propagation"])
def test_cube_corners(d, sigma, method):
    corners, one_bit = cube_case(d, sigma)
    model = fl.nn.GaussianNoise(sigma)
    flow = fl.nn.information_flow(model, corners, labels=corners[:, 0], method=method, rng=0)
    (record,) = flow.records
    assert (record.i_x, record.i_y) == pytest.approx((d * one_bit, one_bit), abs=0.02)
    if method == "auto":
        assert_close(record, "i_x", d * one_bit)
        assert_close(record, "i_y", one_bit)


@settings(max_examples=5, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(st.integers(4, 60), st.lists(st.integers(1, 6), min_size=3, max_size=4), st.floats(0.5, 10))
def test_linear_networks(n, widths, gain):
    model, inputs, truths = linear_case(n, widths, gain, spread=0.2)
    flow = fl.nn.information_flow(model, inputs, rng=0)
    for record, truth in zip(flow.records, truths, strict=True):
        assert_close(record, "i_x", truth)


def test_a_linear_layer_too_wide_for_a_covariance_per_input():
    model, inputs, truths = linear_case(8, [3, 4, 70], gain=3, spread=0.3)
    assert_close(fl.nn.information_flow(model, inputs, rng=0).records[1], "i_x", truths[1])


def test_a_costly_wide_layer_is_right_from_a_few_passes(monkeypatch):
    monkeypatch.setattr("infoflow.nn._information.channel._COSTLY", 0)
    monkeypatch.setattr("infoflow.nn._information.bounded._is_open", lambda found: False)
    model, inputs, truths = linear_case(512, [3, 4, 70], gain=3, spread=0.3)
    flow = fl.nn.information_flow(model, inputs, layers=["3"], rng=0)
    assert flow.records[0].i_x == pytest.approx(truths[1], abs=0.04)
    assert flow.diagnostics["passes"] < 20


def test_a_very_wide_layer_is_read_along_its_best_directions(monkeypatch):
    for module in ("bounded", "gaussians"):
        monkeypatch.setattr(f"infoflow.nn._information.{module}.WIDEST_ROTATED", 25)
    monkeypatch.setattr("infoflow.nn._information.projection._MOST_VALUES", 2**18)
    model, inputs, truths = linear_case(4, [2, 8, 30], gain=2, spread=0.1)
    flow = fl.nn.information_flow(model, inputs, rng=0)
    assert flow.diagnostics["routes"]["3"] == "projected"
    assert_close(flow.records[1], "i_x", truths[1])


@pytest.mark.parametrize(("n", "activation"), [(4, nn.Tanh()), (32, nn.ReLU())])
def test_layers_far_from_gaussian(n, activation):
    model, inputs, labels, (i_x, i_y) = bent_case(n, 10.0, activation)
    record = fl.nn.information_flow(model, inputs, labels=labels, rng=0).records[1]
    assert_close(record, "i_x", i_x)
    assert_close(record, "i_y", i_y)


def test_the_gaussian_bounds_hold_on_their_own_where_the_gaussian_is_wrong(monkeypatch):
    monkeypatch.setattr("infoflow.nn._information.bounded._is_open", lambda found: False)
    model, inputs, _, (i_x, _) = bent_case(8, 4.0, nn.Tanh())
    record = fl.nn.information_flow(model, inputs, layers=["3"], rng=0).records[0]
    assert record.i_x_low < i_x < record.i_x_high < i_x + 0.3


def test_propagation_is_right_while_its_passes_cover_the_noise():
    model, inputs, truths = linear_case(600, [1, 1, 1], gain=1, spread=0.5, n_draws=20_000)
    record = fl.nn.information_flow(model, inputs, method="propagation", rng=0).records[1]
    assert record.i_x == pytest.approx(truths[1], abs=0.03)
    assert math.isnan(record.i_x_low)


class Bypassed(nn.Module):
    def __init__(self):
        super().__init__()
        self.branch, self.total = fl.nn.GaussianNoise(1.0), fl.nn.GaussianNoise(1.0)
        self.last = fl.nn.GaussianNoise(1.0)

    def forward(self, x):
        return self.last(self.total(x + self.branch(0.1 * x)))


def test_a_layer_with_a_path_around_it_does_not_cap_the_next():
    inputs = np.linspace(-3, 3, 6)[:, None]
    flow = fl.nn.information_flow(Bypassed(), inputs, rng=0)
    assert flow.diagnostics["chains"] == [["total", "last"]]
    for record, gain in zip(flow.records, [0.1, 1.1 / 2**0.5, 1.1 / 3**0.5], strict=True):
        assert_close(record, "i_x", unit_gaussian_information(gain * inputs, 20_000))


class OwnNoise(nn.Module):
    def forward(self, x):
        return x + torch.randn_like(x)


def test_randomness_of_the_models_own_is_part_of_the_channel():
    inputs = np.linspace(-3, 3, 6)[:, None]
    model = nn.Sequential(OwnNoise(), fl.nn.GaussianNoise(1.0))
    (record,) = fl.nn.information_flow(model, inputs, rng=0).records
    assert_close(record, "i_x", unit_gaussian_information(inputs / 2**0.5, 20_000))


def test_repeated_inputs_and_small_sigma_in_a_wide_layer():
    distinct = np.random.default_rng(0).normal(size=(8, 1100))
    flow = fl.nn.information_flow(fl.nn.GaussianNoise(0.005), distinct.repeat(2, axis=0), rng=0)
    assert flow.records[0].i_x == pytest.approx(math.log(8), abs=1e-3)


def test_no_layer_of_a_chain_is_above_the_one_before():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(12, 4), nn.Tanh(), nn.Linear(4, 4), nn.Tanh(), nn.Identity())
    fl.nn.add_noise(model, ["1", "3", "4"], sigma=[0.1, 0.001, 0.001])
    task = fl.datasets.twelve_bit()
    frame = fl.nn.information_flow(
        model, task.inputs[::32], labels=task.labels[::32], rng=0
    ).to_frame()
    assert frame.i_x.is_monotonic_decreasing and frame.i_y.is_monotonic_decreasing
    assert (frame.i_y <= frame.i_x).all()

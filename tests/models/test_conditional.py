import numpy as np
import pytest

from infoflow._inputs import Column, Design
from infoflow._models.conditional import ConditionalLearner, Responses
from infoflow._models.likelihoods import NormalMixture, Softmax
from infoflow._models.network import Network, train_network
from infoflow._models.variables import Continuous, Features, encode_discrete


def line(z):
    return Features(np.atleast_2d(z), np.ones(1, bool), Design(np.size(z)))


def fit(z, response, n_components):
    features = line(z)
    rng = np.random.default_rng(0)
    return ConditionalLearner(n_components).fit(features, Responses((response,)), rng)


def chances(model, z, response, count):
    return np.exp(model.log_prob(line(np.full(count, z)), Responses((response,))))


@pytest.mark.parametrize("n_components", [0, 5])
def test_a_density_integrates_to_one_in_the_units_of_its_variable(n_components):
    rng = np.random.default_rng(0)
    z = rng.normal(size=1500)
    y = 7 * np.exp(rng.normal(z * rng.choice([-1, 1], 1500), 0.4) / 3)
    model, grid = fit(z, Continuous(y[None]), n_components), np.linspace(-30, 80, 40_001)
    assert model.has_network == bool(n_components)
    for at in (-1.0, 0.3):
        density = chances(model, at, Continuous(grid[None]), len(grid))
        assert np.trapezoid(density, grid) == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize("nominal", [False, True])
def test_the_chances_of_a_count_sum_to_one_and_match_its_law(nominal):
    rng = np.random.default_rng(0)
    z = rng.normal(size=3000)
    column = Column("count", rng.binomial(3, 1 / (1 + np.exp(-z))) * 1.0, nominal=nominal)
    response, firsts = encode_discrete(column), np.unique(column.codes, return_index=True)[1]
    found = chances(fit(z, response, 0), 0.0, response.take(firsts), 4)
    assert found.sum() == pytest.approx(1, abs=1e-5)
    assert found == pytest.approx(np.array([1, 3, 3, 1]) / 8, abs=0.025)


def likelihoods(rng):
    values = rng.normal(size=(3, 20))
    return {
        "continuous": NormalMixture(values, None, np.zeros(20)),
        "censored": NormalMixture(values[:1], values[0] + [[-0.3], [0.4]], np.zeros(20)),
        "nominal": Softmax(values, rng.integers(3, size=20)),
    }


def network_for(likelihood, rng):
    network = Network.create(2, likelihood.output_columns(3), rng)
    weights = [mask * rng.normal(0, 0.15, mask.shape) for mask in network.masks]
    inputs = np.vstack([rng.normal(size=(2, 20)), likelihood.preceding, np.ones(20)])
    return Network(weights, network.masks), inputs


@pytest.mark.parametrize("kind", ["continuous", "censored", "nominal"])
def test_gradients_equal_finite_differences(kind):
    rng = np.random.default_rng(0)
    likelihood = likelihoods(rng)[kind]
    network, inputs = network_for(likelihood, rng)
    outputs, backward = network.forward(inputs)
    gradients = backward(likelihood.gradient(outputs))
    for weight, mask, gradient in zip(network.weights, network.masks, gradients, strict=True):
        step, heights = 1e-6 * mask * rng.normal(size=mask.shape), []
        for move in (step, -2 * step):
            weight += move
            heights.append(likelihood.log_prob(network.forward(inputs)[0]).sum())
        weight += step
        error = (heights[0] - heights[1]) / 2 - np.sum(gradient * step)
        assert abs(error) < 2e-3 * np.linalg.norm(gradient * step)


@pytest.mark.parametrize("column", [0, 1])
def test_no_output_reads_its_own_column_or_a_later_one(column):
    rng = np.random.default_rng(0)
    likelihood = likelihoods(rng)["continuous"]
    network, inputs = network_for(likelihood, rng)
    before = network.forward(inputs)[0]
    inputs[2 + column] += 1
    moved = (network.forward(inputs)[0] != before).any(axis=1)
    assert np.array_equal(moved, likelihood.output_columns(3) > column)


@pytest.mark.parametrize(("slope", "least", "most"), [(0, 0, 1), (1, 9, 10)])
def test_repeated_rows_are_no_further_evidence_for_a_network(slope, least, most):
    n_kept = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        z, noise = rng.normal(size=(2, 1, 150)).repeat(rng.geometric(1 / 12, 150), axis=-1)
        likelihood = NormalMixture(noise + 2 * slope * z, None, np.zeros(z.size))
        n_kept += train_network(line(z), likelihood, 3, rng) is not None
    assert least <= n_kept <= most


def test_a_resample_of_two_rows_gets_no_network():
    z = np.repeat([[-1.0, 1.0]], 100, axis=1)
    features, likelihood = line(z), NormalMixture(z, None, np.zeros(200))
    assert train_network(features, likelihood, 3, np.random.default_rng(0)) is None

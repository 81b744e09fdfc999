import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from infoflow._models.gated_network import GatedNetwork, Schedule, initial_weights, train


def by_autograd(weights, inputs, slope):
    weights, inputs = [torch.tensor(it, requires_grad=True) for it in weights], torch.tensor(inputs)
    units = inputs[..., :-1, :]
    for weight in weights[:-1]:
        gate, value = (weight[..., :-1] @ units + weight[..., -1:]).chunk(2, dim=-2)
        units = torch.nn.functional.silu(gate) * value
    outputs = weights[-1] @ torch.cat([units, inputs], dim=-2)
    return [outputs.detach(), *torch.autograd.grad(outputs, weights, torch.tensor(slope))]


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(st.lists(st.integers(1, 5), min_size=3, max_size=5), st.sampled_from([(), (1,), (3,)]))
def test_outputs_and_gradients_are_those_of_autograd(device, sizes, batch):
    rng = np.random.default_rng(0)
    weights = [rng.normal(size=(*batch, *it.shape)) / 2 for it in initial_weights(sizes, rng)]
    inputs, slope = (rng.normal(size=(*batch, size, 7)) for size in (sizes[0] + 1, sizes[-1]))
    inputs[..., -1, :] = 1
    expected = by_autograd(weights, inputs, slope)
    for place in (np.array, lambda it: torch.tensor(it, device=device)):
        outputs, backward = GatedNetwork(list(map(place, weights))).forward(place(inputs))
        for found, right in zip([outputs, *backward(place(slope))], expected, strict=True):
            np.testing.assert_allclose(found.tolist(), right, atol=1e-9)


def fit(target, most_steps=200):
    rng, steps = np.random.default_rng(0), []
    inputs = np.r_[rng.normal(size=(2, 1000)), np.ones((1, 1000))]
    wanted = target(*inputs[:2]) + 0.3 * rng.normal(size=1000)

    def gradient(network):
        steps.append(None)
        outputs, backward = network.forward(inputs[:, :500])
        return backward((outputs - wanted[:500]) / 500)

    def gains(network):
        return wanted[500:] ** 2 - (network.forward(inputs[:, 500:])[0][0] - wanted[500:]) ** 2

    schedule = Schedule(most_steps, check_every=10, learning_rate=0.01, first_patience=6)
    network = GatedNetwork(initial_weights([2, 16, 1], rng))
    return train(network, gradient, gains, schedule), len(steps)


def test_a_product_is_learnt():
    outputs, _ = fit(np.multiply)[0].forward(np.array([[1.0, -1], [1, 1], [1, 1]]))
    assert outputs[0] == pytest.approx([1, -1], abs=0.15)


def test_noise_gets_no_network_and_few_steps():
    network, n_steps = fit(lambda a, _: 0 * a)
    assert network is None and n_steps < 100


def test_training_that_ends_before_the_first_check_still_counts():
    assert fit(np.add, most_steps=8)[0] is not None

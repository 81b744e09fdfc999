import numpy as np
import pytest
import torch

from infoflow._estimators.classifier.perceptrons import Networks, as_tensor
from infoflow._estimators.classifier.training import Schedule, train
from infoflow._runtime import Run


def fit(target):
    rng = np.random.default_rng(0)
    inputs = as_tensor(rng.normal(size=(1, 2, 1000)), "cpu")
    wanted = target(inputs[:, :1], inputs[:, 1:]) + 0.3 * as_tensor(rng.normal(size=1000), "cpu")

    def errors(networks, rows):
        return (networks(inputs[..., rows]) - wanted[..., rows]).square()

    return train(
        Networks.create(1, [2, 16, 1], rng, "cpu"),
        lambda networks: errors(networks, slice(500)).mean(),
        lambda networks: (wanted[..., 500:].square() - errors(networks, slice(500, None))).numpy(),
        Schedule(max_steps=200, check_every=10, learning_rate=0.01),
        Run(0),
    )


def test_a_product_is_learnt_even_where_gradients_are_off():
    with torch.no_grad():
        found = fit(torch.mul).networks(torch.tensor([[[1.0, -1.0], [1.0, 1.0]]]))
    assert found.ravel().tolist() == pytest.approx([1, -1], abs=0.15)


def test_noise_gets_no_network_and_few_steps():
    trained = fit(lambda a, _: 0 * a)
    assert trained.networks is None
    assert trained.steps < 100

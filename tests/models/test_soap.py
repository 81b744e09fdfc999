import numpy as np
import pytest
import torch

from infoflow._models.soap import Soap


@pytest.fixture(params=["numpy", "torch"])
def place(request, device):
    return np.array if request.param == "numpy" else lambda it: torch.tensor(it, device=device)


def test_is_adam_with_weight_decay_until_the_first_rotation(place):
    rng = np.random.default_rng(0)
    shapes = [(4, 3), (2, 200, 3), (2, 4, 200), (1, 130, 130)]  # wide sides are never rotated
    starts = [rng.normal(size=shape) for shape in shapes]
    ours, theirs = list(map(place, starts)), list(map(torch.tensor, starts))
    optimiser = Soap(ours)
    reference = torch.optim.AdamW(theirs, lr=0.1, betas=(0.9, 0.99), weight_decay=0.5, eps=0)
    for _ in range(4):
        for weight in theirs:
            weight.grad = torch.tensor(1 + rng.random(weight.shape))
        optimiser.step([place(weight.grad.numpy()) for weight in theirs], 0.1, 0.05)
        reference.step()
    for found, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(found.tolist(), expected, atol=1e-9)


@pytest.mark.parametrize("shape", [(5, 4), (150, 4), (5, 150)])
def test_follows_a_steady_gradient_on_rotated_sides_and_its_signs_on_wide_ones(shape, place):
    rng = np.random.default_rng(0)
    sides = [rng.normal(size=size) for size in shape]
    weight = place(np.zeros(shape))
    optimiser = Soap([weight])
    for _ in range(60):
        optimiser.step([place(np.outer(*sides))], 1.0, 1.0)  # full decay leaves the last step
    found = np.array(weight.tolist())
    expected = -np.outer(*(np.sign(it) if len(it) == 150 else it for it in sides))
    np.testing.assert_allclose(
        found / np.linalg.norm(found), expected / np.linalg.norm(expected), atol=0.005
    )


def test_networks_in_a_batch_move_as_they_would_alone(place):
    scales = np.array([1, 100])[:, None, None]
    gradients = scales * np.random.default_rng(0).normal(size=(30, 2, 5, 4))
    together, alone = place(np.zeros((2, 5, 4))), np.zeros((2, 5, 4))
    batched, single = Soap([together]), Soap(list(alone))
    for gradient in gradients:
        batched.step([place(gradient)], 0.1, 0.01)
        single.step(list(gradient), 0.1, 0.01)
    np.testing.assert_allclose(together.tolist(), alone, atol=1e-8)

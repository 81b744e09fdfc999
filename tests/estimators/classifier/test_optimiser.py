import pytest
import torch

from infoflow._estimators.classifier.batched_soap import BatchedSoap


def test_is_adam_with_weight_decay_until_the_first_rotation():
    generator = torch.Generator().manual_seed(0)
    shapes = [(2, 4, 3), (2, 200, 3), (2, 4, 200), (1, 130, 130)]  # wide sides are never rotated
    ours = [torch.randn(shape, generator=generator) for shape in shapes]
    theirs = [weight.clone() for weight in ours]
    optimiser = BatchedSoap(ours)
    reference = torch.optim.AdamW(theirs, lr=0.1, betas=(0.9, 0.99), weight_decay=0.5, eps=0)
    for _ in range(4):
        for weight in theirs:
            weight.grad = 1 + torch.rand(weight.shape, generator=generator)
        optimiser.step([weight.grad.clone() for weight in theirs], 0.1, 0.05)
        reference.step()
    for found, expected in zip(ours, theirs, strict=True):
        torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("shape", [(5, 4), (150, 4), (5, 150)])
def test_follows_a_steady_gradient_on_rotated_sides_and_its_signs_on_wide_ones(shape):
    generator = torch.Generator().manual_seed(0)
    sides = [torch.randn(size, generator=generator) for size in shape]
    weight = torch.zeros(1, *shape)
    optimiser = BatchedSoap([weight])
    for _ in range(60):
        optimiser.step([torch.outer(*sides)[None]], 1.0, 1.0)  # full decay leaves the last step
    expected = -torch.outer(*(it.sign() if len(it) == 150 else it for it in sides))
    torch.testing.assert_close(
        weight[0] / weight.norm(), expected / expected.norm(), atol=0.005, rtol=0
    )

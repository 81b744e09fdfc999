import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

import infoflow as fl


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(last=st.integers(1, 10**6), count=st.integers(2, 100))
def test_log_steps_are_as_many_as_asked_and_span_the_run(last, count):
    steps = fl.nn.log_steps(last, count)
    assert (steps[0], steps[-1], len(steps)) == (0, last, min(count, last + 1))
    assert (np.diff(steps) > 0).all()


def test_log_steps_are_log_spaced():
    assert fl.nn.log_steps(10_000, 6) == [0, 1, 10, 100, 1000, 10_000]


def test_the_orthonormality_step_moves_singular_values_and_spares_the_last_layer():
    model = nn.Sequential(nn.Conv2d(2, 3, 2), nn.Linear(3, 5), nn.Linear(5, 2))
    before = [torch.linalg.svdvals(layer.weight.detach().flatten(1)) for layer in model]
    fl.nn.orthonormality_step(model, alpha=0.05)
    after = [torch.linalg.svdvals(layer.weight.detach().flatten(1)) for layer in model]
    torch.testing.assert_close(after, [s - 0.05 * (s**3 - s) for s in before[:2]] + before[2:])


def test_the_orthonormality_step_needs_a_matrix():
    with pytest.raises(fl.InputError, match="'0' has no weight matrix"):
        fl.nn.orthonormality_step(nn.Sequential(nn.Tanh()), ["0"])

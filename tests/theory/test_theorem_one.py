"""Theorem 1 against batches from `isolated_knn`, where it is not vacuous."""

import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import infoflow as fl
from infoflow import theory
from infoflow.theory._resampling import log_cone_count

N, K, ERROR, FACES = 1600, 400, 0.4, 10
BOUND = theory.resampling_failure(N, error=ERROR, g_range=(-0.5, 0.5), dim=1, k=K)


def test_a_product_batch_keeps_within_the_bound_and_wrong_batches_do_not():
    """X = Y = (the side of Z, a die), and g asks for the same side with another face."""
    truth, misses = 0.5 - 1 / FACES, []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        side, face = rng.integers(2, size=N), rng.integers(FACES, size=N)
        i, j = fl.isolated_knn(3 * side + rng.random(N), k=K, m=K, rng=seed, n_jobs=1)
        donors = (j, i, rng.integers(N, size=len(i)))  # product, joint, and blind to Z
        means = [np.mean((side[i] == side[d]) & (face[i] != face[d])) - 0.5 for d in donors]
        misses.append(np.subtract(means, truth))
    product, joint, blind = (np.abs(misses) >= ERROR).mean(axis=0)
    assert not BOUND.vacuous
    assert product <= BOUND.value < 0.15
    assert joint == blind == 1
    assert np.abs(misses)[:, 0].max() < 0.01


def test_the_bound_fails_below_the_size_that_the_theorem_leaves_open():
    """X = Y flips with Z faster than k neighbours resolve, so g = [x = y] − ½ reads 0, not ½."""
    z = np.random.default_rng(0).random(N)
    x = np.floor(100 * z) % 2
    i, j = fl.isolated_knn(z, k=K, m=K, rng=0, n_jobs=1)
    assert abs(np.mean(x[i] == x[j]) - 1) > ERROR


def test_an_error_wider_than_g_is_vacuous():
    assert theory.resampling_failure(1e9, error=1.1, g_range=(0, 1), dim=1).vacuous


@pytest.mark.parametrize("dim", [3, 4])
def test_a_greedy_cover_needs_no_more_cones_than_are_counted(dim):
    left = np.random.default_rng(0).normal(size=(20_000, dim))
    count = 0
    while len(left):
        left = left[cdist(left[:1], left, "cosine")[0] > 1 - math.cos(math.pi / 6)]
        count += 1
    assert count <= math.exp(log_cone_count(dim))

"""Labels with a long tail of rare classes, and labels given a wide layer."""

import numpy as np
import pytest
from scipy.special import entr, expit

import infoflow as fl

pytestmark = pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")

N_ROWS, N_TOPICS, N_WORDS = 2000, 4, 150


def words_of_topics(rng):
    """Each topic has words of its own, by Zipf's law, so a word tells its topic."""
    shares, topics = 1 / np.arange(1, N_WORDS + 1), rng.integers(N_TOPICS, size=N_ROWS)
    words = topics * N_WORDS + rng.choice(N_WORDS, N_ROWS, p=shares / shares.sum())
    return 3 * rng.normal(size=(N_TOPICS, 12))[topics] + rng.normal(size=(N_ROWS, 12)), words


def information(x, y, **options):
    return fl.mutual_information(x, y, discrete=["y"], rng=0, **options)


def test_a_vocabulary_is_estimated_from_below_inside_its_interval():
    found = information(*words_of_topics(np.random.default_rng(0)))
    assert "VOCABULARY" in found.diagnostics["steps"]
    assert 0.6 * np.log(N_TOPICS) < found.value < np.log(N_TOPICS) < found.interval[1]


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_words_read_zero(seed):
    x, words = words_of_topics(rng := np.random.default_rng(seed))
    assert information(x, rng.permutation(words)).value < 0.01


def test_a_label_given_a_wide_layer_against_quadrature():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 1500, 1))
    labels = rng.random(1500) < expit(2 * (first + second)[:, 0])

    def layer(*causes):
        mixed = np.hstack(causes) @ rng.normal(size=(len(causes), 64))
        return mixed + 0.1 * rng.normal(size=mixed.shape)

    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    weights, chances = weights / weights.sum(), expit(2 * np.add.outer(nodes, nodes))
    truth = weights @ (entr(chances @ weights) + entr(1 - chances @ weights))
    truth -= weights @ (entr(chances) + entr(1 - chances)) @ weights
    known = layer(first)
    found = information(layer(first, second), labels, given=known)
    assert "VOCABULARY" in found.diagnostics["steps"]
    assert found.value == pytest.approx(truth, abs=0.04)
    curved = np.tanh(known @ rng.normal(size=(64, 64)) / 8) + 0.1 * rng.normal(size=known.shape)
    assert information(curved, labels, given=known).value < 0.01

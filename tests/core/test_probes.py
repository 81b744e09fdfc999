"""A label against a wide side, with truths by Monte Carlo over the known posterior."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.special import entr, softmax

import infoflow as fl
from infoflow._core.canonical import Bases
from infoflow._core.probes import probe_gains
from infoflow._inputs import Column
from infoflow._inputs.design import Design, Fold

pytestmark = pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")


def labelled(rng, n_latent, logits, n_rows=2000):
    chances = softmax(logits(rng.normal(size=(50_000, n_latent))), axis=1)
    truth = entr(chances.mean(axis=0)).sum() - entr(chances).sum(axis=1).mean()
    latent = rng.normal(size=(n_rows, n_latent))
    scores = logits(latent)
    return latent, np.argmax(scores + rng.gumbel(size=scores.shape), axis=1), truth


def embedded(rng, latent, width=60):
    weights = rng.normal(size=(latent.shape[1], width)) / (2 * latent.shape[1] ** 0.5)
    return np.tanh(latent @ weights + 0.3 * rng.normal(size=width))


def assert_right(found, truth):
    assert found.diagnostics["basis"] == "probe"
    assert found.value == pytest.approx(truth, abs=0.05)
    assert found.interval[0] < truth < found.interval[1]
    assert found.pointwise.mean() == pytest.approx(found.value)


@pytest.mark.parametrize(
    "logits",
    [lambda u: 1.5 * u, lambda u: np.c_[0 * u[:, 0], 4 * u[:, 0] * u[:, 1]]],
    ids=["five classes", "exclusive or"],
)
def test_a_label_against_an_embedding(logits):
    rng = np.random.default_rng(0)
    latent, labels, truth = labelled(rng, 5, logits)
    assert_right(fl.mutual_information(labels, embedded(rng, latent), rng=0), truth)


def test_one_telling_column_among_hundreds():
    rng = np.random.default_rng(0)
    latent, labels, truth = labelled(rng, 1, lambda u: np.c_[0 * u, 3 * u], 1200)
    wide = np.c_[rng.normal(size=(1200, 300)), latent]
    assert_right(fl.mutual_information(wide, labels, rng=0), truth)


def test_the_loss_to_variance_is_that_of_a_regression_with_as_many_coefficients():
    rng = np.random.default_rng(0)
    latent, labels, _ = labelled(rng, 30, lambda u: u[:, :6] + u[:, 6:].reshape(-1, 6, 4).mean(2))
    found = fl.mutual_information(
        latent, labels.astype(str), rng=0, estimator=fl.Density(networks=False)
    )
    # Akaike's half a nat per coefficient, over the rows of a fold's fit.
    assert found.diagnostics["excess_risk"] == pytest.approx(30 * 5 / 2 / 1600, rel=0.35)


def test_a_nuisance_that_only_follows_the_label_is_removed_by_it():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=2000)
    nuisance = labels ^ (rng.random(2000) < 0.1)
    wide = embedded(rng, rng.normal(size=(2000, 4)) + 2 * labels[:, None])
    assert fl.mutual_information(wide, nuisance, rng=0).value > 0.25
    assert fl.mutual_information(wide, nuisance, given=labels, rng=0).value < 0.005


@settings(max_examples=8, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(st.integers(0, 99), st.integers(2, 12), st.integers(2, 6))
def test_unrelated_labels_read_zero(seed, n_classes, n_folds):
    rng = np.random.default_rng(seed)
    wide, labels = embedded(rng, rng.normal(size=(500, 6))), rng.integers(n_classes, size=500)
    found = fl.mutual_information(wide, labels, estimator=fl.Density(n_folds=n_folds), rng=seed)
    assert found.value < 0.02 and found.interval[0] < 0.001


def weighted_folds(weights, rng):
    """Whole weights are resampled exactly, by repeating rows."""
    folds = Design(len(weights)).folds(5, rng)
    return [fold._replace(training=fold.training.repeat(weights[fold.training])) for fold in folds]


def bases(values):
    side = tuple(Column(str(place), column) for place, column in enumerate(values.T))
    return Bases.of(side, np.random.default_rng(0))


@settings(max_examples=4, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(st.integers(0, 99), st.integers(2, 4))
def test_whole_weights_give_the_gains_of_repeated_rows(seed, n_classes):
    rng = np.random.default_rng(seed)
    latent, labels, _ = labelled(rng, 5, lambda u: 1.5 * u[:, :n_classes], 400)
    strata = np.r_[2, 2, rng.integers(2, size=398)]
    counts = rng.integers(3, size=400) * (1 + 2 * (labels == 0)) * (strata < 2)
    folds, x = weighted_folds(counts, rng), bases(latent)
    gains, variance = probe_gains(labels, strata, x, folds, counts / counts.mean())

    rows = np.arange(400).repeat(counts)
    in_folds = [np.isin(rows, fold.held_out) for fold in folds]
    copies = [Fold(0, np.flatnonzero(~own), np.flatnonzero(own)) for own in in_folds]
    repeated = SimpleNamespace(
        **{it: getattr(x, it)[:, rows] for it in ("columns", "linear", "kernel")}
    )
    expected, expected_variance = probe_gains(labels[rows], strata[rows], repeated, copies, None)
    assert np.isfinite(gains).all()
    assert np.abs(gains[rows] - expected).mean() < 0.01
    assert variance == pytest.approx(expected_variance, rel=0.1)


def test_weights_undo_sampling_by_the_label():
    rng = np.random.default_rng(0)
    latent, labels, truth = labelled(rng, 5, lambda u: np.c_[0 * u[:, 0], 2 * u[:, 0] - 3], 12_000)
    counts = np.where(labels, 1, 8)
    kept = rng.random(12_000) < 1 / counts
    labels, counts, x = labels[kept], counts[kept], bases(latent[kept])
    folds = weighted_folds(counts, rng)
    gains, variance = probe_gains(labels, 0 * labels, x, folds, counts / counts.mean())
    assert np.average(gains, weights=counts) + variance == pytest.approx(truth, abs=0.015)


def test_the_loss_to_variance_counts_the_noise_of_resampling_once():
    rng = np.random.default_rng(0)
    latent, labels, _ = labelled(rng, 10, lambda u: u[:, :5] + u[:, 5:], 4000)
    folds = [
        fold._replace(training=rng.choice(fold.training, 3200))
        for fold in Design(4000).folds(5, rng)
    ]
    _, variance = probe_gains(labels, 0 * labels, bases(latent), folds, np.ones(4000))
    # A bootstrap sample doubles Akaike's half a nat per coefficient.
    assert variance == pytest.approx(2 * 10 * 4 / 2 / 3200, rel=0.35)

"""The compiled mixture sums against all pairs in float64."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

from infoflow._kernels.mixture import ERROR_BOUND, Mixture, cloud_log_ratios
from infoflow._runtime import Run

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)


def all_log_terms(queries, centres, whitening=None):
    offsets = queries[:, None] - centres
    heights = 0
    if whitening is not None:
        shaped = whitening.shape[-1]
        offsets[..., :shaped] = np.einsum("nij,qnj->qni", whitening, offsets[..., :shaped])
        heights = np.linalg.slogdet(whitening)[1]
    return heights - np.square(offsets).sum(axis=-1) / 2


def log_sums(mixture, queries, sources):
    return mixture.log_sums(queries, sources, mixture.log_terms(queries, sources), Run(0))


@quick
@given(
    n=st.integers(1, 300),
    d=st.sampled_from([1, 2, 3, 10, 17, 40]),
    spread=st.sampled_from([0, 0.3, 1, 3, 30, 1e6]),
    noise=st.sampled_from([1, 6]),
)
def test_sums_match_all_pairs(n, d, spread, noise):
    rng = np.random.default_rng(n)
    centres = spread * rng.normal(size=(n, d))
    sources = rng.integers(n, size=100)
    queries = centres[sources] + noise * rng.normal(size=(100, d))
    expected = logsumexp(all_log_terms(queries, centres), axis=1)
    found = log_sums(Mixture(centres), queries, sources).all
    np.testing.assert_allclose(found, expected, atol=2e-4, rtol=2e-6)


@quick
@given(n=st.integers(2, 200), d=st.integers(1, 20), share=st.floats(0.1, 1))
def test_shaped_and_tagged_sums_match_all_pairs(n, d, share):
    rng = np.random.default_rng(n)
    shaped = max(1, round(share * d))
    centres, tags = 2 * rng.normal(size=(n, d)), rng.integers([2, 7], size=(n, 2))
    whitening = np.tril(rng.normal(0, 0.2, (n, shaped, shaped)), -1)
    whitening += rng.uniform(0.3, 2, (n, shaped, 1)) * np.eye(shaped)
    sources = rng.integers(n, size=70)
    queries = centres[sources] + rng.normal(size=(70, d))

    terms = all_log_terms(queries, centres, whitening)
    found = log_sums(Mixture(centres, whitening, tags), queries, sources)
    np.testing.assert_allclose(found.all, logsumexp(terms, axis=1), atol=1e-4)
    for column, partial in enumerate([found.own_class, found.own_group]):
        same = tags[sources, column, None] == tags[:, column]
        expected = logsumexp(terms, b=same, axis=1)
        np.testing.assert_allclose(
            np.exp(partial - found.all), np.exp(expected - found.all), atol=1e-4
        )


def test_skipping_saves_work_and_stays_within_the_stated_error():
    rng = np.random.default_rng(0)
    centres = rng.uniform(-100, 100, (8000, 2)).astype(np.float32).astype(float)
    sources = np.arange(len(centres))
    found = log_sums(Mixture(centres), centres, sources)
    expected = logsumexp(all_log_terms(centres[:300], centres), axis=1)
    assert np.abs(found.all[:300] - expected).max() < ERROR_BOUND + 1e-5  # float32 coordinates
    assert found.work < log_sums(Mixture(centres / 20), centres / 20, sources).work / 4


@pytest.mark.parametrize("spread", [0.5, 100])
def test_a_term_that_dwarfs_the_floor_does_not_overflow(spread):
    centres = spread * np.random.default_rng(0).normal(size=(50, 4))
    tags = np.zeros((50, 2))
    found = Mixture(centres, tags=tags).log_sums(
        centres, np.arange(50), np.full(50, -900.0), Run(0)
    )
    np.testing.assert_allclose(found.all, logsumexp(all_log_terms(centres, centres), 1), atol=1e-3)


@pytest.mark.parametrize("shape", [(3, 5, 1), (2, 100, 7)])
def test_clouds_match_all_pairs(shape):
    rng = np.random.default_rng(0)
    clouds, noise = 1e4 + rng.normal(size=shape), rng.normal(size=shape)
    terms = [all_log_terms(c + z, c) for c, z in zip(clouds, noise, strict=True)]
    expected = [logsumexp(it, axis=1) - np.diag(it) for it in terms]
    np.testing.assert_allclose(cloud_log_ratios(clouds, noise), expected, atol=1e-4)

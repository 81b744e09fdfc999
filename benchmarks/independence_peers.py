"""The tests being compared, each as (x, y, z, seed) -> p-value, on one thread."""

import warnings

import numpy as np

import infoflow


def _matrices(*sides):
    return [np.asarray(side, dtype=float).reshape(len(side), -1) for side in sides]


def ours(x, y, z, seed, estimator="auto", n_resamples=None):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", infoflow.EstimationWarning)
        return infoflow.independence_test(
            x, y, given=z, estimator=estimator, n_resamples=n_resamples, rng=seed, n_jobs=1
        ).pvalue


def cmiknn(x, y, z, seed, knn=0.2, n_resamples=39):
    from tigramite.independence_tests.cmiknn import CMIknn

    test = CMIknn(knn=knn, sig_samples=n_resamples, workers=1, seed=seed)
    return test.run_test_raw(*_matrices(x, y, z))[1]


def kci(x, y, z, seed):
    from causallearn.utils.KCI.KCI import KCI_CInd

    return KCI_CInd().compute_pvalue(*_matrices(x, y, z))[0]


def rcit(x, y, z, seed):
    from causallearn.utils.RCIT.RCIT import RCIT

    np.random.seed(seed)  # noqa: NPY002 - it draws from the global generator
    return RCIT().compute_pvalue(*_matrices(x, y, z))[0]


PEERS = {"cmiknn": cmiknn, "kci": kci, "rcit": rcit}

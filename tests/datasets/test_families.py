import numpy as np
import pytest
from scipy import stats

import infoflow as fl
from infoflow.datasets import synthetic
from infoflow.datasets._pairs import FAMILIES
from infoflow.datasets._readings import READINGS

RHO, N_ROWS = 0.75, 200_000
LEFT = np.sqrt(1 - RHO**2)


def test_heavy_tails_match_the_mean_log_ratio_of_t_densities():
    task = synthetic(N_ROWS, family="heavy_tails", dim=2, rng=0)
    joint = stats.multivariate_t(shape=np.kron([[1, RHO], [RHO, 1]], np.eye(2)), df=2)
    side = stats.multivariate_t(shape=np.eye(2), df=2)
    ratios = joint.logpdf(np.c_[task.x, task.y]) - side.logpdf(task.x) - side.logpdf(task.y)
    assert task.truth == pytest.approx(ratios.mean(), abs=0.01)


@pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")
@pytest.mark.parametrize("family", ["normal", "mixed", "warped", "curve", "wave", "spread"])
def test_neighbours_agree_with_the_truth_in_one_dimension(family):
    task = synthetic(40_000, family=family, rng=0)
    found = fl.mutual_information(task.x, task.y, estimator="ksg", rng=0)
    assert found.value == pytest.approx(task.truth, abs=0.02)


def test_modes_and_spirals_undo_to_the_same_normal_pair():
    plain, modes, spiral = (
        synthetic(100, family=family, dim=2, rng=0) for family in ("normal", "modes", "spiral")
    )
    np.testing.assert_allclose(4 * (modes.x - 3 * np.round(modes.x / 3)), plain.x)
    turned = spiral.x @ [1, 1j] * np.exp(-1j * np.square(spiral.x).mean(axis=1))
    np.testing.assert_allclose(turned, plain.x @ [1, 1j])
    assert plain.truth == modes.truth == spiral.truth == pytest.approx(-np.log(LEFT**2))


@pytest.mark.parametrize("family", READINGS)
def test_readings_match_the_mean_log_ratio_of_their_likelihoods(family):
    reading, rng = READINGS[family], np.random.default_rng(0)
    u, z, noise = rng.normal(size=(3, N_ROWS))
    latent = z + RHO * u + LEFT * noise
    ends = np.r_[-np.inf, reading.edges, np.inf]
    cells = np.searchsorted(reading.edges, latent)

    def log_likelihood(law):
        mass = law.sf(ends[cells]) - law.sf(ends[cells + 1])
        return np.log(np.where(reading.exact & (latent > 0), law.pdf(latent), mass))

    ratios = log_likelihood(stats.norm(z + RHO * u, LEFT)) - log_likelihood(stats.norm(z))
    truth = synthetic(10, family=family, n_conditions=2).truth
    assert truth == pytest.approx(ratios.mean(), abs=0.005)


@pytest.mark.parametrize("family", sorted({*FAMILIES, *READINGS} - {"heavy_tails"}))
def test_no_strength_is_no_information(family):
    assert synthetic(10, family=family, dim=2, strength=0, n_conditions=2).truth == 0


@pytest.mark.parametrize(
    "options",
    [
        {"family": "unknown"},
        {"family": "spiral"},
        {"strength": 1},
        {"family": "counts", "confounding": "categorical"},
    ],
)
def test_impossible_tasks_are_refused(options):
    with pytest.raises(fl.InputError):
        synthetic(10, **options)

"""The torch kernels against the compiled ones."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from scipy.stats import chisquare
from torch.overrides import TorchFunctionMode

import infoflow as fl
from infoflow._kernels.euclidean import nearest_rows
from infoflow._kernels.max_norm import neighbour_counts
from infoflow._kernels.mixture import Mixture, cloud_log_ratios, memory_layout
from infoflow._kernels.on_device import blocks, tiles
from infoflow._kernels.on_device.mixture import DeviceTable
from infoflow._kernels.swapped_ksg import swapped_counts
from infoflow._runtime import Run, single_threaded_torch
from infoflow._runtime import device as devices

TILE = 8192


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    """So that small inputs span many tiles and blocks."""
    monkeypatch.setattr(tiles, "_CELLS", {"cpu": TILE, "cuda": TILE})
    monkeypatch.setattr(blocks, "_QUERIES_PER_BLOCK", {"cpu": 100, "cuda": 100})
    with single_threaded_torch():
        yield


class LargestTensor(TorchFunctionMode):
    size = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        found = function(*args, **(kwargs or {}))
        if isinstance(found, torch.Tensor):
            self.size = max(self.size, found.numel())
        return found


def cloud(n_rows, n_columns, decimals=15):
    return np.random.default_rng(n_rows).standard_t(3, (n_rows, n_columns)).round(decimals)


def log_sums(mixture, queries, sources, device):
    own = mixture.log_terms(queries, sources)
    return mixture.log_sums(queries, sources, own, Run(0, device=device))


@pytest.mark.parametrize("decimals", [0, 15])
@pytest.mark.parametrize(("n_rows", "k"), [(5, 4), (700, 1), (700, 4), (450, 300)])
def test_ksg_counts_are_equal(n_rows, k, decimals, device):
    points = cloud(n_rows, 3, decimals)
    subspaces = [np.array([0, 2]), np.array([], dtype=int), np.array([1])]
    found = neighbour_counts(points, subspaces, k, Run(0, device=device))
    np.testing.assert_equal(found, neighbour_counts(points, subspaces, k, Run(0)))


@pytest.mark.parametrize("decimals", [0, 15])
@pytest.mark.parametrize(("n_versions", "n_conditions"), [(3, 0), (50, 2)])
def test_counts_for_many_versions_are_equal(n_versions, n_conditions, decimals, device):
    columns = cloud(200, 1 + n_conditions + 2 * n_versions, decimals)
    y, z, versions = np.split(columns, [1, 1 + n_conditions], axis=1)
    arguments = versions.reshape(200, 2, n_versions).copy(), y, z, np.arange(20, 70), 3
    np.testing.assert_array_equal(swapped_counts(*arguments, device), swapped_counts(*arguments))


@pytest.mark.parametrize(("n_rows", "n_columns"), [(4, 1), (900, 2), (400, 30)])
def test_nearest_rows_are_equal_in_tight_clusters_far_apart(n_rows, n_columns, device):
    rows = 1e-3 * cloud(n_rows + 250, n_columns)
    rows[::2] += 1e4
    arguments = rows[250:], rows[:250], 4
    found = nearest_rows(*arguments, Run(0, device=device))
    np.testing.assert_array_equal(found, nearest_rows(*arguments, Run(0)))


def test_tied_rows_are_equally_likely_and_follow_the_seed(device):
    """One row is nearest, and 199 that span several tiles tie for the other two places."""
    points = np.repeat([[0.5], [-1.0], [1.0], [3.0]], [1, 19, 180, 5], axis=0)
    found, again, other = (
        nearest_rows(points, np.zeros((1500, 1)), 3, Run(seed, device=device)) for seed in (0, 0, 1)
    )
    assert (found[:, 0] == 0).all()
    assert (found[:, 1] != found[:, 2]).all()
    counts = np.bincount(found[:, 1:].ravel())[1:]
    assert len(counts) == 199
    assert chisquare(counts).pvalue > 0.001
    assert (found == again).all()
    assert (found != other).any()


@pytest.mark.parametrize("spread", [0.3, 30, 1e6])
@pytest.mark.parametrize(("n_shaped", "tagged"), [(0, False), (0, True), (3, False), (5, True)])
def test_mixture_sums_agree(spread, n_shaped, tagged, device):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(150, 5)) + spread * rng.integers(2, size=(150, 1))
    whitening = np.tril(rng.normal(0, 0.2, (150, n_shaped, n_shaped)), -1)
    whitening += rng.uniform(0.5, 2, (150, n_shaped, 1)) * np.eye(n_shaped)
    tags = rng.integers([2, 40], size=(150, 2)) if tagged else None
    mixture = Mixture(centres, whitening if n_shaped else None, tags)
    sources = rng.integers(150, size=1100)
    queries = centres[sources] + rng.normal(size=(1100, 5))
    found, expected = (log_sums(mixture, queries, sources, where) for where in (device, "cpu"))
    n_sums = 3 if tagged else 1
    np.testing.assert_allclose(found[:n_sums], expected[:n_sums], atol=3e-4)


def test_cloud_ratios_agree(device):
    clouds, noise = np.random.default_rng(0).normal(size=(2, 7, 50, 3))
    found = cloud_log_ratios(1e4 + clouds, noise, device)
    np.testing.assert_allclose(found, cloud_log_ratios(1e4 + clouds, noise), atol=1e-4)


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "sigma"), [(1, 1, 1.0), (330, 3, 0.5), (20, 256, 0.005)]
)
def test_plain_sums_equal_all_pairs(n_rows, n_columns, sigma, device):
    """In the last case, distances by a float32 matrix product are wrong by whole nats."""
    rng = np.random.default_rng(0)
    centres = rng.uniform(-1, 1, (n_rows, n_columns)) / sigma
    sources = rng.integers(n_rows, size=70)
    queries = centres[sources] + rng.normal(size=(70, n_columns))
    expected = logsumexp(-cdist(queries, centres, "sqeuclidean") / 2, axis=1)
    centres, queries = ((memory_layout.SCALE * it).astype(np.float32) for it in (centres, queries))
    table = DeviceTable(centres, np.empty((n_rows, 0, 0)), None, device)
    found = table.log_sums(queries, sources)[:, 0]
    np.testing.assert_allclose(found, expected, atol=1e-3 if n_columns > 3 else 1e-5)


ROWS = cloud(1000, 2)
KERNELS = {
    "counts": lambda run: neighbour_counts(ROWS, [np.array([0])], 3, run),
    "versions": lambda run: swapped_counts(
        ROWS[:, None], ROWS, ROWS, np.arange(100), 3, run.device
    ),
    "nearest": lambda run: nearest_rows(0 * ROWS, ROWS, 3, run),
    "mixture": lambda run: log_sums(Mixture(ROWS), ROWS, np.arange(1000), run.device),
    "clouds": lambda run: cloud_log_ratios(*[ROWS.reshape(20, 50, 2)] * 2, run.device),
}


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_a_device_gets_the_work_and_no_tensor_outgrows_a_tile(kernel, device):
    with LargestTensor() as largest:
        kernel(Run(0, device=device))
    assert TILE / 2 < largest.size < 1.1 * TILE


@pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")
def test_the_public_calls_reach_the_device_and_agree_with_the_cpu(device, monkeypatch):
    monkeypatch.setattr(devices, "AUTO", device)
    chain = fl.datasets.gaussian_chain(300, rng=0)
    keywords = {"x": chain.x, "y": chain.y, "given": chain.z, "estimator": "ksg", "rng": 0}
    calls = [
        lambda where: fl.mutual_information(**keywords, device=where).value,
        lambda where: fl.independence_test(**keywords, n_resamples=9, device=where).statistic,
        lambda where: fl.smoothed_entropy(ROWS, sigma=1, n_draws=1, rng=0, device=where).value,
    ]
    for call in calls:
        with LargestTensor() as largest:
            found = call("auto")
        assert largest.size > TILE / 2
        assert found == pytest.approx(call("cpu"), abs=1e-5)


@pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")
def test_training_makes_no_tensor_on_the_default_device(device, monkeypatch):
    """A tensor made without a device lands on "meta" here, and fails when it meets the data."""
    monkeypatch.setattr(devices, "AUTO", device)
    x, noise, z = cloud(300, 3).T
    estimator = fl.Classifier(n_trials=1, epochs=2)
    with torch.device("meta"), LargestTensor() as largest:
        found = fl.mutual_information(x, x + noise, given=z, estimator=estimator, rng=0, n_jobs=1)
    assert largest.size > 0
    assert found.value > 0.1

import numpy as np

from infoflow._models.forest import Forest, ForestLearner, WithForest
from infoflow._models.location_scale import LocationScaleLearner
from infoflow._models.variables import Continuous, Features


def fits(mean_of, seed):
    """A forest's fit, and its mean squared error and the regression's on new rows."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(4, 6000))
    mean = mean_of(z)[None]
    features, response = Features(z, np.ones(4, bool)), Continuous(rng.normal(mean, 0.3))
    old, new = slice(3000), slice(3000, None)
    model = ForestLearner(LocationScaleLearner()).fit(features.take(old), response.take(old), rng)
    errors = [
        np.mean(np.square(own.location_scale(features.take(new))[0] - mean[:, new]))
        for own in (model, getattr(model, "regression", model))
    ]
    return model, *errors


def test_trees_find_a_box():
    rng = np.random.default_rng(0)
    z = rng.uniform(-1, 1, (3, 3000))
    box = 1.0 * np.all(z > 0, axis=0)[None]
    rows = rng.integers(2000, size=(8, 1000))
    forest = Forest.fit(z, box, rows, np.full(3, 1 / 3), rng)
    found = forest.by_tree(z[:, 2000:]).mean(axis=1)
    assert np.mean(np.square(found - box[:, 2000:])) < 0.1 * box.var()


def test_a_forest_improves_on_a_regression_where_effects_are_local():
    model, error, before = fits(lambda z: 2.0 * np.all(z > -0.5, axis=0), 0)
    assert isinstance(model, WithForest)
    assert error < 0.85 * before


def test_no_forest_is_kept_on_a_smooth_curve():
    for seed in range(3):
        assert not isinstance(fits(lambda z: z[0] ** 2 + z[1], seed)[0], WithForest)

"""True nulls for tests of conditional independence, beside the four of the sixteen tasks."""

from functools import partial

import numpy as np

from infoflow.datasets._task import Generate, Task

_LINKS = (np.positive, np.square, lambda v: v**3, np.tanh, lambda v: np.exp(-np.abs(v)))
_BURN_IN = 300


def _post_nonlinear(dim: int, weights: str, heavy: bool, n: int, rng: np.random.Generator) -> Task:
    """Each side is a random link of one weighted sum of Z, plus noise of its own."""
    draws = rng.standard_t(3, (n, dim + 2)) if heavy else rng.normal(size=(n, dim + 2))
    z, noise = draws[:, 2:], draws[:, :2].T
    shared = z.mean(axis=1) if weights == "mean" else z @ rng.normal(size=dim) / np.sqrt(dim)
    x, y = (_LINKS[rng.integers(len(_LINKS))](shared + own) for own in noise)
    return Task(x, y, z, 0.0)


def kinked_spread(n: int, rng: np.random.Generator) -> Task:
    z = rng.normal(size=(n, 4))
    x, y = np.sin(z[:, 0]) + (0.1 + np.abs(z[:, 1] + z[:, 2])) * rng.standard_t(5, (2, n))
    return Task(x, y, z, 0.0)


def _autoregressive(n_conditions: int, n: int, rng: np.random.Generator) -> Task:
    series = rng.normal(size=(_BURN_IN + n, 2 + n_conditions))
    for step in range(1, len(series)):
        series[step] += 0.95 * series[step - 1]
    x, y, *z = series[_BURN_IN:].T
    return Task(x + z[0], y + z[0], np.column_stack(z), 0.0) if z else Task(x, y, None, 0.0)


NULLS: dict[str, Generate] = {
    "kinked_spread": kinked_spread,
    "post_nonlinear_1": partial(_post_nonlinear, 1, "mean", False),
    "post_nonlinear_10": partial(_post_nonlinear, 10, "random", False),
    "post_nonlinear_mean_50": partial(_post_nonlinear, 50, "mean", False),
    "post_nonlinear_50": partial(_post_nonlinear, 50, "random", False),
    "post_nonlinear_heavy_50": partial(_post_nonlinear, 50, "random", True),
    "series": partial(_autoregressive, 0),
    "series_given_3": partial(_autoregressive, 3),
}

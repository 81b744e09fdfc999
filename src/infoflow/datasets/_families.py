"""Tasks made by crossing a kind of dependence with a kind of confounding."""

import math

import numpy as np

from infoflow._errors import InputError, require_choice, require_count
from infoflow._runtime import Seed
from infoflow._runtime.seeds import resolve_seed
from infoflow.datasets._pairs import FAMILIES, normal
from infoflow.datasets._readings import READINGS
from infoflow.datasets._task import Task

_CONFOUNDINGS = ("linear", "curved", "spread", "shape", "categorical")
_N_CATEGORIES = 6


def synthetic(
    n: int,
    *,
    family: str = "normal",
    dim: int = 1,
    strength: float = 0.75,
    n_conditions: int = 0,
    confounding: str = "linear",
    rng: Seed = None,
) -> Task:
    """`n` rows of a task whose I(X;Y|Z) is known in closed form or by quadrature.

    Args:
        family: How X and Y depend on each other: "normal", "mixed" (across all columns),
            "heavy_tails", "warped", "spiral", "curve" (X lies on one, in twice the columns),
            "modes", "wave" or "spread". With "censored", "rounded", "counts" or "labels", Y is
            a coarse record of a normal value that the first condition shifts.
        dim: Columns on each side.
        strength: At least 0 and below 1. At 0 the truth is 0, except with "heavy_tails".
        n_conditions: Columns of Z.
        confounding: How Z moves X and Y: "linear" (in every column), "curved" (in the first
            few), "spread" (it sets their scale too), "shape" (their skew and tails) or
            "categorical" (Z holds text labels).

    Returns:
        A `Task` with the rows and their true information.

    Example:
        >>> round(synthetic(100, family="spiral", dim=2, n_conditions=3).truth, 3)
        0.827
    """
    require_choice("family", family, (*FAMILIES, *READINGS))
    require_choice("confounding", confounding, _CONFOUNDINGS)
    require_count("n", n)
    require_count("dim", dim, 2 if family == "spiral" else 1)
    require_count("n_conditions", n_conditions, 0)
    if not 0 <= strength < 1:
        raise InputError(f"strength must be at least 0 and below 1, not {strength!r}")
    if family in READINGS and confounding == "categorical":
        raise InputError(f"family {family!r} needs numeric conditions, not categorical ones")

    generator = np.random.default_rng(resolve_seed(rng))
    x, y, truth = FAMILIES.get(family, normal)((n, dim), strength, generator)
    z: np.ndarray = generator.normal(size=(n, n_conditions))
    if confounding == "categorical":
        z = generator.integers(_N_CATEGORIES, size=z.shape)
    if n_conditions:
        x = _confound(x, z, confounding, generator)
        y = y + z[:, :1] if family in READINGS else _confound(y, z, confounding, generator)
    if family in READINGS:
        reading, shift = READINGS[family], min(n_conditions, 1)
        with_x = reading.entropy(math.hypot(shift, strength), math.sqrt(1 - strength**2))
        y, truth = reading.record(y), dim * (reading.entropy(shift, 1) - with_x)
    if confounding == "categorical":
        z = np.array(list("uvwxyz"))[z]
    return Task(x, y, z if n_conditions else None, truth if abs(truth) > 1e-9 else 0.0)


def _confound(
    side: np.ndarray, z: np.ndarray, confounding: str, rng: np.random.Generator
) -> np.ndarray:
    """A one-to-one map for each z, which leaves I(X;Y|Z) as it is."""
    n_conditions, dim = z.shape[1], side.shape[1]
    if confounding == "categorical":
        effects = rng.normal(size=(n_conditions, _N_CATEGORIES, dim)) / math.sqrt(n_conditions)
        return side + effects[np.arange(n_conditions), z].sum(axis=1)
    if confounding == "linear":
        return side + z @ rng.normal(size=(n_conditions, dim)) / math.sqrt(n_conditions)
    few = z[:, :4]
    a, b, c = few @ rng.normal(size=(3, few.shape[1], dim)) / math.sqrt(few.shape[1])
    if confounding == "spread":
        return side * np.exp(np.tanh(a)) + b
    if confounding == "shape":  # the sinh–arcsinh map of Jones and Pewsey (2009)
        return np.sinh((np.arcsinh(side) + np.tanh(a)) * np.exp(np.tanh(b) / 2))
    return side + 2 * np.tanh(2 * a) + np.cos(1.5 * b) + 0.5 * a * c

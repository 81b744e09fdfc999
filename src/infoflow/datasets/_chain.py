"""The Gaussian Markov chain X → Y → Z of Molavipour et al., equation 25."""

from numbers import Real

import numpy as np

from infoflow._errors import InputError, require_choice, require_count, require_positive
from infoflow._runtime import Seed, resolve_seed
from infoflow.datasets._task import Task

_QUANTITIES = ("x;y|z", "x;z|y", "x;y1|z", "x;y2|y1,z")


def gaussian_chain(
    n: int,
    *,
    dim: int = 1,
    sigma_x: float = 10.0,
    sigma_y: float = 1.0,
    sigma_z: float = 5.0,
    rho: float = 0.0,
    quantity: str = "x;y|z",
    split: int = 1,
    tanh: float | None = None,
    rng: Seed = None,
) -> Task:
    """X ~ N(0, σx² Σ), Y ~ N(X, σy² Σ) and Z ~ N(Y, σz² Σ), with the true information.

    Args:
        n: Rows.
        dim: Columns in each of X, Y and Z.
        sigma_x, sigma_y, sigma_z: The spread of X, and of the noise that each link adds.
        rho: The correlation of adjacent columns; Σ is tridiagonal.
        quantity: What the task's x, y and z are: "x;y|z"; "x;z|y", which is zero; or "x;y1|z"
            and "x;y2|y1,z", which add up to the first.
        split: How many columns of Y are in Y₁; the rest are Y₂.
        tanh: Replace X by tanh(`tanh`·X), which leaves the truth as it is. The paper uses 0.05.
        rng: A seed or a NumPy Generator. One seed gives the same chain for every `quantity`.

    Returns:
        A `Task` with the rows and their true information.

    References:
        Molavipour, Bassi and Skoglund (2020), Neural estimators for conditional mutual information
        using nearest neighbors sampling, arXiv 2006.07225.

    Example:
        >>> round(gaussian_chain(100, dim=5, rng=0).truth, 3)
        7.592
    """
    require_count("n", n)
    require_count("dim", dim)
    require_choice("quantity", quantity, _QUANTITIES)
    for name, sigma in (("sigma_x", sigma_x), ("sigma_y", sigma_y), ("sigma_z", sigma_z)):
        require_positive(name, sigma)
    if tanh is not None:
        require_positive("tanh", tanh)
    factor, generator = _tridiagonal_factor(dim, rho), np.random.default_rng(resolve_seed(rng))
    steps = (
        s * generator.standard_normal((n, dim)) @ factor.T for s in (sigma_x, sigma_y, sigma_z)
    )
    x = next(steps)
    y = x + next(steps)
    z = y + next(steps)
    if tanh is not None:
        x = np.tanh(tanh * x)

    # Σ scales every covariance given Z alike, so each column of Y adds the same amount.
    each = (
        float(np.log1p((sigma_x / sigma_y) ** 2) - np.log1p(sigma_x**2 / (sigma_y**2 + sigma_z**2)))
        / 2
    )
    if quantity == "x;y|z":
        return Task(x, y, z, dim * each)
    if quantity == "x;z|y":
        return Task(x, z, y, 0.0)
    require_count("split", split)
    if split >= dim:
        raise InputError(f"split must be below dim={dim}, so that Y has two parts; it is {split}")
    if quantity == "x;y1|z":
        return Task(x, y[:, :split], z, split * each)
    return Task(x, y[:, split:], np.c_[y[:, :split], z], (dim - split) * each)


def _tridiagonal_factor(dim: int, rho: float) -> np.ndarray:
    limit = 1 / (2 * np.cos(np.pi / (max(dim, 2) + 1)))
    if not isinstance(rho, Real) or not abs(rho) < limit - 1e-9:
        raise InputError(
            f"rho must lie strictly between ±{limit:.4g} for a covariance in {dim} dimensions, "
            f"not {rho!r}"
        )
    return np.linalg.cholesky(np.eye(dim) + rho * (np.eye(dim, k=1) + np.eye(dim, k=-1)))

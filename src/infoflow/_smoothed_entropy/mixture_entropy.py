"""The entropy of a sample smoothed with Gaussian noise."""

import math
from typing import Any

import numpy as np

from infoflow._errors import InputError, require_count, require_positive
from infoflow._inputs import Missing, read_numbers
from infoflow._results import Estimate, emit_warnings
from infoflow._runtime import Progress, Run, Seed, TaskExecutor
from infoflow._smoothed_entropy.reporting import WANTED_STDERR, is_at_ceiling, one_progress_bar

_LARGEST_SPREAD = 1e100  # in widths; squared distances must not overflow


def smoothed_entropy(
    x: Any,
    *,
    sigma: float,
    n_draws: int | None = None,
    missing: Missing = "auto",
    rng: Seed = None,
    n_jobs: int = -1,
    device: object = "auto",
    executor: TaskExecutor | None = None,
    progress: Progress = "auto",
) -> Estimate:
    """The differential entropy of a random row of `x` plus N(0, sigma² I) noise, in nats.

    This is h(P̂ₙ ∗ N_σ), the entropy of the equal-weight Gaussian mixture centred on the rows.
    `stderr` and `interval` cover the Monte Carlo error, and `bounds` are analytic. None of them
    covers the difference between these rows and a population that they were drawn from.

    Args:
        x: One row per sample.
        sigma: The standard deviation of the noise.
        n_draws: Noise draws per row. By default, as many are made as bring the standard error
            under 0.01 nats, which for a large sample is fewer than one per row.
        missing: As in `mutual_information`. A gap is refused.
        rng: A seed or a generator; `result.seed` replays the call.
        n_jobs: Threads; -1 is all cores. The result does not depend on it.
        device: Where the sum runs: "auto" (the CPU), "cpu", "cuda" or "cuda:N".
        executor: Runs the CPU's sums elsewhere; any `Executor`, or a Dask `Client`.
        progress: Whether to show a bar; "auto" does so for long work on a terminal.

    Returns:
        An `Estimate`, whose `bounds` are a lower and an upper limit on the mixture's entropy.

    References:
        Goldfeld et al. (2019), Estimating information flow in deep neural networks.
        Kolchinsky and Tracey (2017), Estimating mixture entropy with pairwise distances.

    Example:
        Two points far apart add one bit to the 2.047 of the noise.

        >>> found = smoothed_entropy([-50.0, 50.0] * 100, sigma=1, rng=0)
        >>> round(found.to("bits").value, 2)
        3.05
    """
    require_positive("sigma", sigma)
    if n_draws is not None:
        require_count("n_draws", n_draws)
    run = Run.start(rng, n_jobs, device, executor, progress)
    columns = read_numbers(x, "x", missing)
    centres = in_widths(np.column_stack([column.values for column in columns]), float(sigma))

    # These load Numba.
    from infoflow._kernels.mixture import ERROR_BOUND, Mixture
    from infoflow._smoothed_entropy.entropy_bounds import information_bounds
    from infoflow._smoothed_entropy.monte_carlo import sample_information

    with one_progress_bar(run, "Smoothed entropy") as run:
        mixture = Mixture(centres)
        low, high = information_bounds(centres, mixture, run.part("bounds", 0, 0.2))
        drawn = sample_information(centres, mixture, n_draws, run.part("draws", 0.2, 1))

    n_rows, n_columns = centres.shape
    base = noise_entropy(n_columns, sigma)
    information = min(max(float(drawn.means[0]), low), high)
    stderr = min(drawn.stderrs[0], (high - low) / 2)
    margin = 1.96 * drawn.stderrs[0] + ERROR_BOUND
    shift = base + information - drawn.means[0]
    result = Estimate(
        value=base + information,
        stderr=stderr,
        interval=(base + max(information - margin, low), base + min(information + margin, high)),
        bounds=(base + low, base + high),
        pointwise=None if drawn.by_row is None else drawn.by_row[:, 0] + shift,
        estimator="mixture",
        n_samples=n_rows,
        seed=run.seed,
        variables={"x": tuple(column.name for column in columns)},
        settings={"sigma": float(sigma), "n_draws": n_draws},
        warnings=_warnings(information, n_rows, stderr if n_draws is None else 0),
        diagnostics={"noise_entropy": base, "information": information, "draws": drawn.n_drawn},
    )
    emit_warnings(result)
    return result


def noise_entropy(n_columns: int, sigma: float) -> float:
    return n_columns * (math.log(2 * math.pi * math.e) / 2 + math.log(sigma))


def in_widths(rows: np.ndarray, sigma: float) -> np.ndarray:
    """About the median, which an outlier cannot drag, with the widest columns first."""
    with np.errstate(over="ignore"):
        rows -= np.median(rows[:: 1 + len(rows) // 512], axis=0)
        rows /= sigma
    if max(rows.max(), -rows.min()) > _LARGEST_SPREAD:
        raise InputError(f"x spreads over more than {_LARGEST_SPREAD:g} times sigma ({sigma:g})")
    return np.take(rows, np.argsort(-np.einsum("ni,ni->i", rows, rows), kind="stable"), axis=1)


def _warnings(information: float, n_rows: int, stderr: float) -> tuple[str, ...]:
    messages = []
    if is_at_ceiling(information, math.log(n_rows)):
        messages.append(
            f"The value is at its ceiling, the noise's entropy plus ln {n_rows:,}: at this sigma "
            "every row can be told apart. It is right for these rows; if they are a sample of a "
            "larger population, it says only that there are too few. Use more rows or a larger "
            "sigma."
        )
    if stderr > WANTED_STDERR:
        messages.append(
            f"Sampling stopped at its limit on work, with a standard error of {stderr:.3f} nats. "
            "Pass n_draws to draw more."
        )
    return tuple(messages)

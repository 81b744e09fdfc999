"""From trials to one estimate, with its error and its warnings."""

import math
from collections.abc import Sequence

import numpy as np

from infoflow._estimators.classifier.bounds import Trial
from infoflow._estimators.classifier.contrast import Contrast
from infoflow._estimators.classifier.hyperparameters import BOUNDS, Options
from infoflow._estimators.protocol import (
    Z_95_ONE_SIDED,
    RawEstimate,
    normal_interval,
    standard_error,
)

Term = Sequence[Trial]
_MOST_CLIPPED = 0.1
# With fewer rows, a network that finds nothing is no evidence that the start lacks nothing.
_FEWEST_ROWS_FOR_INTERVAL = 1000


def summarise(
    added: Term, taken: Term, contrast: Contrast, options: Options, serial: bool
) -> RawEstimate:
    """The information of `added`, less that of `taken`, which may be empty."""
    n_rows = len(contrast.kept)
    terms = [(sign, term) for sign, term in ((1, added), (-1, taken)) if term]
    by_trial = {
        name: np.sum([sign * _figures(term, name) for sign, term in terms], axis=0)
        for name in BOUNDS
    }
    values = by_trial[options.bound]
    by_row = np.sum([sign * _row_means(term, n_rows) for sign, term in terms], axis=0)
    scored = by_row[~np.isnan(by_row)]
    value = float(values.mean())
    between_trials = standard_error(values) if len(values) > 1 else 0.0
    # The last term is the error at independence, where every row may score exactly 0.
    stderr = math.hypot(standard_error(scored, serial), between_trials, 1 / n_rows)

    warnings = tuple(dict.fromkeys(note for _, term in terms for note in _warnings(term, options)))
    # Only the LDR is a mean over rows, and only when each row is scored equally often.
    is_mean = options.bound == "ldr" and options.schedule == "tuned" and len(added) % 2 == 0
    # Nothing measures how far a network, or a curved fit of the conditions, falls short.
    is_complete = contrast.is_linear and all(t.model != "network" for t in (*added, *taken))
    is_lower = options.schedule == "tuned" and not taken and not is_complete
    interval = None
    if is_mean and not warnings and n_rows >= _FEWEST_ROWS_FOR_INTERVAL:
        if is_complete:
            low, high = normal_interval(value, stderr)
            interval = low - _excess_risk(taken), high + _excess_risk(added)
        elif is_lower:
            interval = _lower_limit(value, stderr, by_trial["dv"]), math.inf
    return RawEstimate(
        value=value,
        is_lower_estimate=is_lower,
        stderr=stderr,
        interval=interval,
        pointwise=by_row + (value - by_row.mean()) if is_mean else None,
        alternatives={name: float(figures.mean()) for name, figures in by_trial.items()},
        trace=_trace(terms),
        warnings=warnings,
        diagnostics={"trials": [trial.summary() for trial in added]}
        | ({"subtracted_trials": [trial.summary() for trial in taken]} if taken else {}),
    )


def _figures(term: Term, name: str) -> np.ndarray:
    return np.array([trial.bounds[name] for trial in term])


def _row_means(term: Term, n_rows: int) -> np.ndarray:
    """NaN for a row that no trial scored."""
    totals, counts = np.zeros((2, n_rows))
    for trial in term:
        totals[trial.rows] += trial.joint
        counts[trial.rows] += 1
    return np.divide(totals, counts, out=np.full(n_rows, np.nan), where=counts > 0)


def _lower_limit(ldr: float, stderr: float, dv: np.ndarray) -> float:
    """The LDR of an overconfident classifier can be too high, and its DV bound cannot."""
    return min(ldr, float(dv.mean())) - Z_95_ONE_SIDED * math.hypot(stderr, standard_error(dv))


def _excess_risk(term: Term) -> float:
    return max((trial.excess_risk for trial in term), default=0.0)


def _trace(terms: Sequence[tuple[int, Term]]) -> dict[str, np.ndarray]:
    """Each bound by trial and checkpoint. A trial that stopped early keeps its last figures."""
    longest = max((trial.trace for _, term in terms for trial in term), key=len)

    def curves(term: Term, name: str) -> np.ndarray:
        ragged = ([bounds[name] for _, bounds in trial.trace] for trial in term)
        return np.array([np.pad(row, (0, len(longest) - len(row)), mode="edge") for row in ragged])

    return {"epoch": np.array([epoch for epoch, _ in longest])} | {
        name: np.sum([sign * curves(term, name) for sign, term in terms], axis=0) for name in BOUNDS
    }


def _warnings(term: Term, options: Options) -> list[str]:
    ldr, dv = (float(_figures(term, name).mean()) for name in ("ldr", "dv"))
    clipped, ceiling = np.mean([trial.clipped_share for trial in term]), term[0].ceiling
    n_pairs = sum(trial.n_pairs for trial in term)
    # The mean ratio over product rows rests on about n_pairs / exp(information) of them.
    starved = ldr > math.log(n_pairs) - 4
    learned = any(trial.model == "network" for trial in term)
    if clipped > _MOST_CLIPPED or ldr > 0.8 * ceiling:
        return [
            f"The classifier is near the ceiling of {ceiling:.3g} nats that tau={options.tau:g} "
            f"sets, and {clipped:.0%} of rows are clipped, so the value may be far off. Lower "
            "tau, or use estimator 'auto'."
        ]
    if starved and (learned or options.bound != "ldr"):
        return [
            f"The dependence is too strong for {n_pairs:,} product rows to measure, so the value "
            "may be far off. Use more rows, or estimator 'auto'."
        ]
    if not starved and abs(ldr - dv) > 0.1 + 0.15 * abs(ldr):
        return [
            f"The classifier is poorly calibrated: its LDR is {ldr:.3g} nats and its DV bound "
            f"{dv:.3g}, so the value may be far off. Use more rows, or estimator 'auto'."
        ]
    if _excess_risk(term) > 0.05 + 0.05 * abs(ldr):
        return [
            "There are too few rows for this many columns: the value may be too low by "
            f"{_excess_risk(term):.2g} nats or more. Use more rows, or estimator 'auto'."
        ]
    return []

"""Which few of many columns tell two samples apart."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from infoflow._core import Model
from infoflow._core.fits import in_order
from infoflow._inputs import Sample, Variable
from infoflow._inputs.scaling import normal_scores
from infoflow._runtime import Run

# With fewer columns than this, a fit to all of them loses little.
_FEWEST_COLUMNS = 6
# The chance that a search takes any column that has not drifted. It is low because the rows that
# choose the columns also score the fit.
_LEVEL = 0.01
# A normal law of more columns than this is no cheap fit.
_MOST_CHOSEN = 30


def drifted_columns(sample: Sample, run: Run) -> Variable:
    """Those of x whose law differs by y, alone or with others; none if over half of them do."""
    columns, model = in_order(sample.x), Model()
    if len(columns) < _FEWEST_COLUMNS:
        return ()
    level = _LEVEL / len(columns)
    chosen = {
        column
        for column in columns
        if model.ask(replace(sample, x=(column,)), run).test.pvalue < level
    }
    numbers = [column for column in columns if not column.nominal]
    if len(numbers) > 1:
        scores, is_p = np.array(list(map(normal_scores, numbers))), sample.y[0].values == 1
        known = [place for place, column in enumerate(numbers) if column in chosen]
        effect = sample.design.weighting_effect
        while len(known) <= _MOST_CHOSEN and (more := _next_columns(scores, is_p, known, effect)):
            known += more
        chosen |= {numbers[place] for place in known}
    return tuple(c for c in columns if c in chosen) if 2 * len(chosen) <= len(columns) else ()


def _next_columns(
    scores: np.ndarray, is_p: np.ndarray, known: list[int], effect: float
) -> list[int]:
    """One whose regression on the `known` differs, or else two whose partial correlation does."""
    left = np.setdiff1d(np.arange(len(scores)), known)
    sizes = np.array([is_p.sum(), (~is_p).sum()]) - len(known) - 3
    if len(left) < 2 or sizes.min() < len(known) + 5:
        return []

    def residuals(rows: np.ndarray | slice) -> np.ndarray:
        own = scores[:, rows]
        terms = np.vstack([np.ones(own.shape[1]), own[known]])
        return own[left] - np.linalg.lstsq(terms.T, own[left].T)[0].T @ terms

    parts = [residuals(rows) for rows in (slice(None), is_p, ~is_p)]
    pooled, of_p, of_q = (own.shape[1] * np.log(own.var(axis=1) + 1e-12) for own in parts)
    ratios = (pooled - of_p - of_q) / effect  # twice the log likelihood ratio (Wilks 1938)
    if known and ratios.max() > chdtri(len(known) + 2, _LEVEL / len(left)):
        return [int(left[ratios.argmax()])]
    units = (own / (np.linalg.norm(own, axis=1, keepdims=True) + 1e-12) for own in parts[1:])
    first, second = (np.arctanh((own @ own.T).clip(-0.999, 0.999)) for own in units)
    squares = np.triu(first - second, 1) ** 2 / np.sum(effect / sizes)
    if squares.max() > chdtri(1, _LEVEL / math.comb(len(left), 2)):
        return left[list(np.unravel_index(squares.argmax(), squares.shape))].tolist()
    return []

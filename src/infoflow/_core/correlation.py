"""The sign of a link: Spearman's correlation of what the conditions leave of the two sides."""

import math

import numpy as np

from infoflow._core.testing import Fitted
from infoflow._inputs import Column
from infoflow._inputs.scaling import ranks, uniform_ranks
from infoflow._models.adjustment import Adjusted
from infoflow._models.least_squares import Span


def rank_correlation(fitted: Fitted) -> float:
    """Of a source with several columns, that of its strongest. NaN where a side has no order."""
    sample = fitted.as_asked
    if len(sample.y) > 1 or not has_order(sample.y[0]):
        return math.nan
    if not has_order(source := fitted.strongest_column):
        return math.nan
    if not sample.z:
        return _correlation(np.array([ranks(source), ranks(sample.y[0])]), Span(sample.design))
    first, second = fitted.sides
    parts = {part.column.key: part for part in first.parts + second.parts}
    pair = [parts[column.key] for column in (source, sample.y[0])]
    if not all(part.residuals.any() for part in pair):
        return math.nan
    return _correlation(np.vstack(list(map(_scores, pair))), second.fit.span.joined(first.fit.span))


def has_order(column: Column) -> bool:
    """False comes before True, but words have no order even where there are only two."""
    return not (column.nominal and (column.is_text or column.n_levels > 2))


def _scores(part: Adjusted) -> np.ndarray:
    # The ranks of the column itself would follow the conditions along a curve that no fit holds.
    if part.is_continuous:
        return uniform_ranks(part.residuals)
    return part.values if part.column.n_levels > 2 else ranks(part.column)[None]


def _correlation(scores: np.ndarray, span: Span) -> float:
    x, y = span.residuals(scores)
    spread = math.sqrt((x @ x) * (y @ y))
    return float(np.clip(x @ y / spread, -1, 1)) if spread > 1e-12 else math.nan

"""Noticing a series where independent rows are assumed."""

import numpy as np

from infoflow._inputs import Column, Sample

_FEWEST_ROWS, _MOST_ROWS = 100, 20_000


def row_order_doubts(sample: Sample) -> tuple[str, ...]:
    if sample.serial or sample.n_rows < _FEWEST_ROWS:
        return ()
    if not all(any(map(_has_memory, side)) for side in (sample.x, sample.y)):
        return ()
    return (
        "Neighbouring rows are alike, as in a time series or repeated measures. Rows are taken as "
        "independent, so the interval is too narrow and the value may be high. For a series, use "
        "directed_information.",
    )


def _has_memory(column: Column) -> bool:
    """Sorting a table makes rows √n apart nearly as alike as adjacent ones; time does not."""
    ranks = column.codes[:_MOST_ROWS].astype(float)
    near, far = (np.mean((ranks[k:] - ranks[:-k]) ** 2) for k in (1, int(len(ranks) ** 0.5)))
    return bool(far - near > 0.3 * 2 * ranks.var() + 8 * far / len(ranks) ** 0.5)

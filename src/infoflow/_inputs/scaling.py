"""One-to-one changes of a column, which leave its information as it is."""

import numpy as np
from scipy.special import ndtri

from infoflow._inputs.column import Column


def standardise(values: np.ndarray) -> np.ndarray:
    centred = values - np.median(values)
    centred /= np.abs(centred).max()  # so that squares neither overflow nor vanish
    return (centred - centred.mean()) / centred.std()


def normal_scores(column: Column) -> np.ndarray:
    """The normal quantile of each row's rank. Equal values share their middle rank."""
    counts = column.counts
    return standardise(ndtri((np.cumsum(counts) - counts / 2) / counts.sum())[column.codes])


def uniform_ranks(values: np.ndarray) -> np.ndarray:
    """Between 0 and 1, for each row of a matrix. Equal values share their middle rank."""
    ranks = np.empty(values.shape)
    for row, own in zip(values, ranks, strict=True):
        _, codes, counts = np.unique(row, return_inverse=True, return_counts=True)
        own[:] = ((np.cumsum(counts) - counts / 2) / len(row))[codes]
    return ranks


def looks_normal(column: Column) -> bool:
    """Whether a normal quantile plot is about as straight as a normal sample's would be."""
    straightness = np.mean(standardise(column.values) * normal_scores(column))
    return bool(1 - straightness < 0.001 + 3 / len(column.values))


def is_heavy_tailed(column: Column) -> bool:
    """Whether skew, tails or outliers would let a few rows rule a fit on the raw values."""
    return bool(np.mean(standardise(column.values) * normal_scores(column)) < 0.95)


def dummies(column: Column) -> list[np.ndarray]:
    """Standardised indicators of every category but the first."""
    return [standardise(flags.astype(float)) for flags in column.indicators().T[1:]]

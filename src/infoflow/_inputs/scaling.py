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


def looks_normal(column: Column) -> bool:
    """Whether a normal quantile plot is about as straight as a normal sample's would be."""
    straightness = np.mean(standardise(column.values) * normal_scores(column))
    return bool(1 - straightness < 0.001 + 3 / len(column.values))


def is_wild(column: Column) -> bool:
    """Whether skew, tails or outliers would let a few rows rule a fit on the raw values."""
    return bool(np.mean(standardise(column.values) * normal_scores(column)) < 0.95)


def dummies(column: Column) -> list[np.ndarray]:
    """Standardised indicators of every category but the first."""
    return [standardise(flags.astype(float)) for flags in column.indicators().T[1:]]

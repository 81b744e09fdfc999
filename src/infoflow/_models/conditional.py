"""A model of a block of columns given some features: a start, and a network where that helps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from infoflow._models.encoding import Block
from infoflow._models.folds import Folds
from infoflow._models.likelihood import normal_log_likelihood
from infoflow._models.start import CHUNK_ROWS, Start, fit_start
from infoflow._runtime import Run

if TYPE_CHECKING:
    from infoflow._models.correction import Correction

_GAP_ROWS = 20_000


@dataclass(frozen=True)
class Conditional:
    """`context` is predicted from. With `chained`, so is each column of `block` by later ones."""

    context: tuple[np.ndarray, ...]
    block: Block
    chained: bool
    folds: Folds
    start: Start
    correction: "Correction | None" = None

    @classmethod
    def fit(
        cls, context: tuple[np.ndarray, ...], block: Block, chained: bool, folds: Folds, run: Run
    ) -> Self:
        features, allowed = _design(context, block, chained, slice(None))
        return cls(
            context, block, chained, folds, fit_start(features, block.targets, allowed, folds, run)
        )

    def corrected(self, n_components: int, effort: float, run: Run) -> Self:
        from infoflow._models.correction import fit_correction

        features, allowed = _design(self.context, self.block, self.chained, slice(None))
        correction = fit_correction(
            features, self.block.targets, allowed, self.start, n_components, effort, self.folds, run
        )
        return replace(self, correction=correction)

    def features(self, rows: np.ndarray) -> np.ndarray:
        return _design(self.context, self.block, self.chained, rows)[0]

    def score(self, fold: int, rows: np.ndarray, features: np.ndarray | None = None) -> np.ndarray:
        """The log likelihood of each row under one fold's model."""
        features = self.features(rows) if features is None else features
        residuals = self.start.residuals(fold, features, self.block.targets.take(rows))
        if self.correction is None:
            per_target = normal_log_likelihood(residuals)
        else:
            per_target = self.correction.log_likelihood(fold, features, residuals)
        return per_target.sum(axis=0) + residuals.log_jacobian

    def scores(self, folds: Folds) -> np.ndarray:
        """In the order of `folds.rows()`."""
        return np.concatenate([self.score(fold, rows) for fold, rows in chunks(folds)])

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's location and scale, from the model that did not see it."""
        location, scale = np.empty((2, *self.block.targets.value.shape))
        for fold, rows in chunks(self.folds):
            features = self.features(rows)
            location[:, rows] = self.start.locate(fold, features)
            scale[:, rows] = self.start.scales[fold]
            if self.correction is not None:
                shift, stretch = self.correction.moments(fold, features)
                location[:, rows] += shift * scale[:, rows]
                scale[:, rows] *= stretch
        return location, scale

    def network_shortfall(self) -> float:
        """Half of the gap that the network adds between training rows and held-out rows.

        A maximum-likelihood fit scores as far above the truth on its own rows as below it on others.
        """
        if self.correction is None:
            return 0.0
        folds, start = self.folds.at_most(_GAP_ROWS), replace(self, correction=None)
        own, other = (
            np.mean(self.scores(it) - start.scores(it)) for it in (folds.rotated(), folds)
        )
        return max(float(own - other) / 2, 0.0)


def chunks(folds: Folds) -> Iterator[tuple[int, np.ndarray]]:
    for fold, rows in enumerate(folds.held_out):
        for chunk in np.array_split(rows, 1 + len(rows) // CHUNK_ROWS):
            yield fold, chunk


def _design(
    context: tuple[np.ndarray, ...], block: Block, chained: bool, rows: np.ndarray | slice
) -> tuple[np.ndarray, np.ndarray]:
    """The features, and which of them each target may use."""
    owners = block.targets.owner
    n_own = int(np.sum(block.feature_owner < owners[-1])) if chained else 0
    features = np.concatenate([part[:, rows] for part in (*context, block.features[:n_own])])
    feature_owner = np.r_[np.full(len(features) - n_own, -1), block.feature_owner[:n_own]]
    return features, feature_owner < owners[:, None]

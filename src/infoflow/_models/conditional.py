"""A model of a block of columns given some features: a start, and a network where that helps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from infoflow._models.encoding import Block
from infoflow._models.folds import MOST_FITTED_ROWS, Folds
from infoflow._models.likelihood import normal_log_likelihood
from infoflow._models.start import CHUNK_ROWS, Start, fit_start
from infoflow._models.targets import Targets
from infoflow._runtime import Run

if TYPE_CHECKING:
    from infoflow._models.correction import Correction

_GAP_ROWS = 20_000


@dataclass(frozen=True)
class Quality:
    """What is known of how far a model's held-out score falls below the truth, in nats."""

    model: str = "none"
    # What learning from finitely many rows costs each part.
    start_shortfall: float = 0.0
    network_shortfall: float = 0.0
    # What the network adds to the start, and how much of that came in the last third of training.
    network_gain: float = 0.0
    late_gain: float = 0.0
    steps: int = 0
    # What a start with curves loses on half of the rows: a hint of the curves that it still misses.
    halving_loss: float = 0.0

    @property
    def shortfall(self) -> float:
        return self.start_shortfall + self.network_shortfall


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
        start = fit_start(*_fitted_rows(context, block, chained, folds), run)
        return cls(context, block, chained, folds, start)

    def corrected(self, n_components: int, effort: float, run: Run) -> Self:
        from infoflow._models.correction import fit_correction

        data = _fitted_rows(self.context, self.block, self.chained, self.folds)
        return replace(
            self, correction=fit_correction(*data, self.start, n_components, effort, run)
        )

    def features(self, rows: np.ndarray) -> np.ndarray:
        return _design(self.context, self.block, self.chained, rows)[0]

    def score(
        self,
        fold: int,
        rows: np.ndarray,
        features: np.ndarray | None = None,
        targets: Targets | None = None,
    ) -> np.ndarray:
        """The log likelihood of each row under one fold's model, with its own values by default."""
        features = self.features(rows) if features is None else features
        targets = self.block.targets.take(rows) if targets is None else targets
        residuals = self.start.residuals(fold, features, targets)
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

    def halving_loss(self, run: Run) -> float:
        if not self.start.is_curved or self.correction or self.folds.n_rows > _GAP_ROWS:
            return 0.0
        half = self.folds.at_most(self.folds.n_rows // 2)
        poorer = self.fit(self.context, self.block, self.chained, half, run)
        return max(float(np.mean(self.scores(self.folds) - poorer.scores(self.folds))), 0.0)

    def quality(self) -> Quality:
        kind = "curves" if self.start.is_curved else "linear"
        if self.correction is None:
            return Quality(kind, self.start.shortfall)
        folds, start = self.folds.at_most(_GAP_ROWS), replace(self, correction=None)
        own, other = (
            float(np.mean(self.scores(rows) - start.scores(rows)))
            for rows in (folds.rotated(), folds)
        )
        # A maximum-likelihood fit scores as far above the truth on its own rows as below on others.
        shortfall = max((own - other) / 2, 0.0)
        late_gain, steps = self.correction.late_gain, self.correction.steps
        return Quality("network", self.start.shortfall, shortfall, other, late_gain, steps)


def chunks(folds: Folds) -> Iterator[tuple[int, np.ndarray]]:
    for fold, rows in enumerate(folds.held_out):
        for chunk in np.array_split(rows, 1 + len(rows) // CHUNK_ROWS):
            yield fold, chunk


def _fitted_rows(
    context: tuple[np.ndarray, ...], block: Block, chained: bool, folds: Folds
) -> tuple[np.ndarray, Targets, np.ndarray, Folds]:
    """Features, targets, their allowed pairs and folds, for only the rows that a fit will read."""
    folds = folds.at_most(MOST_FITTED_ROWS) if folds.n_rows > MOST_FITTED_ROWS else folds
    rows = folds.rows()
    features, allowed = _design(context, block, chained, rows)
    return features, block.targets.take(rows), allowed, folds.renumbered()


def _design(
    context: tuple[np.ndarray, ...], block: Block, chained: bool, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The features, and which of them each target may use."""
    owners = block.targets.owner
    n_own = int(np.sum(block.feature_owner < owners[-1])) if chained else 0
    features = np.concatenate([part[:, rows] for part in (*context, block.features[:n_own])])
    feature_owner = np.r_[np.full(len(features) - n_own, -1), block.feature_owner[:n_own]]
    return features, feature_owner < owners[:, None]

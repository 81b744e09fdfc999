"""One direction of the estimate: how much better the target is predicted with the source."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from infoflow._estimators.protocol import standard_error
from infoflow._models.conditional import Conditional, chunks
from infoflow._models.folds import Folds
from infoflow._models.residuals import FEWEST_ROWS_FOR_NETWORKS, Side, describe
from infoflow._runtime import Run

_SCALES = ("residual", "raw", "scores")
_CHOICE_ROWS = 20_000
_SWAP_ROWS = 5000


@dataclass(frozen=True)
class Fit:
    """A model's held-out scores, and what is known of how far it falls below the truth."""

    model: Conditional
    scale: str
    scores: np.ndarray
    start_shortfall: float
    network_shortfall: float

    @property
    def late_gain(self) -> float:
        return 0.0 if self.model.correction is None else self.model.correction.late_gain

    def summary(self) -> dict[str, Any]:
        return {
            "model": describe(self.model),
            "scale": self.scale,
            "score": float(self.scores.mean()),
            "start_shortfall": self.start_shortfall,
            "network_shortfall": self.network_shortfall,
            "late_gain": self.late_gain,
            "steps": 0 if self.model.correction is None else self.model.correction.steps,
        }


@dataclass(frozen=True)
class Direction:
    """Per-row values are in the order of `folds.rows()`."""

    pointwise: np.ndarray
    without: dict[str, Any]
    with_source: dict[str, Any]
    swap_gain: float


def measure_direction(
    source: Side,
    target: Side,
    conditions: np.ndarray,
    folds: Folds,
    n_components: int,
    effort: float,
    run: Run,
) -> Direction:
    options = (conditions, folds, n_components, effort)
    without = _fit(None, target, *options, run.part("without", 0, 0.4))
    informed = _fit(source, target, *options, run.part("with", 0.4, 0.95))
    swap_gain = _swap_gain(informed, without, source, folds, run.generator("swap"))
    pointwise = informed.scores - without.scores - swap_gain
    return Direction(pointwise, without.summary(), informed.summary(), swap_gain)


def _fit(
    source: Side | None,
    target: Side,
    conditions: np.ndarray,
    folds: Folds,
    n_components: int,
    effort: float,
    run: Run,
) -> Fit:
    """Start on each scale, and correct the start that held-out rows favour."""
    starts: dict[str, Conditional] = {}
    for scale in _SCALES:
        block = getattr(target, scale)
        context = (conditions,) if source is None else (conditions, getattr(source, scale).features)
        if not any(it.block is block and it.context[-1] is context[-1] for it in starts.values()):
            starts[scale] = Conditional.fit(context, block, True, folds, run.part(scale, 0, 0.1))

    some = folds.at_most(_CHOICE_ROWS)
    scores = {scale: it.scores(some) - 2 * it.block.optimism for scale, it in starts.items()}

    def advantage(scale: str) -> float:
        gains = scores[scale] - scores["residual"]
        return float(gains.mean()) - standard_error(gains)

    scale = max(starts, key=advantage)
    model = starts[scale]
    if effort and folds.n_rows >= FEWEST_ROWS_FOR_NETWORKS:
        model = model.corrected(n_components, effort, run.part("network", 0.1, 1))
    inherited = scale == "residual"
    return Fit(
        model,
        scale,
        model.scores(folds),
        model.start.shortfall + inherited * target.start_shortfall - model.block.optimism,
        model.network_shortfall() + inherited * target.network_shortfall,
    )


def _swap_gain(
    informed: Fit, without: Fit, source: Side, folds: Folds, rng: np.random.Generator
) -> float:
    """How far the model without the source can be improved by the model with it.

    Averaged over other rows' sources, the informed model is itself a density of the target given
    the conditions alone. Whatever it gains that way came from luck in training, not from the source.
    """
    if informed.model.correction is None and without.model.correction is None:
        return 0.0
    model, some = informed.model, folds.at_most(_SWAP_ROWS)
    first = len(model.context[0])
    swapped = slice(first, first + len(model.context[1]))

    def gains(n_draws: int) -> np.ndarray:
        ratios = []
        for fold, rows in chunks(some):
            rows = rows[_line_up(source.profile[:, rows], rng)]
            features, base = model.features(rows), without.model.score(fold, rows)
            draws = []
            for donors in _neighbours_in_line(len(rows), n_draws):
                features[swapped] = model.context[1][:, rows[donors]]
                draws.append(np.exp(np.minimum(model.score(fold, rows, features) - base, 50)))
            ratios.append(np.mean(draws, axis=0))
        ratio = np.concatenate(ratios)
        blends = (np.log(1 - share + share * ratio) for share in (0.03, 0.1, 0.3, 0.6, 0.9, 0.99))
        return max(blends, key=np.mean)

    for n_draws in (8, 64):
        found = gains(n_draws)
        if found.mean() < 2 * standard_error(found):
            return 0.0
    return float(found.mean())


def _line_up(profile: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An order of the rows in which neighbours have like profiles."""
    if not len(profile):
        return rng.permutation(profile.shape[1])
    centred = profile - profile.mean(axis=1, keepdims=True)
    return np.argsort(np.linalg.eigh(centred @ centred.T)[1][:, -1] @ centred, kind="stable")


def _neighbours_in_line(n_rows: int, n_draws: int) -> list[np.ndarray]:
    n_draws = min(n_draws, n_rows - 1)
    places = np.arange(n_rows)
    firsts = np.clip(places - n_draws // 2, 0, n_rows - 1 - n_draws)
    return [firsts + draw + (firsts + draw >= places) for draw in range(n_draws)]

"""One direction of the estimate: how much better the target is predicted with the source."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from infoflow._estimators.protocol import standard_error
from infoflow._models.conditional import Conditional, Quality, chunks
from infoflow._models.encoding import Block
from infoflow._models.folds import Folds
from infoflow._models.residuals import FEWEST_ROWS_FOR_NETWORKS, Side
from infoflow._runtime import Run

_SCALES = ("residual", "residual_scores", "raw", "scores")
_CHOICE_ROWS = 20_000
_SWAP_ROWS = 5000
_MOST_COMPONENTS_IN_ALL = 40


@dataclass(frozen=True)
class Fit:
    model: Conditional
    scale: str
    scores: np.ndarray
    quality: Quality


@dataclass(frozen=True)
class Direction:
    """Held-out gains by row, and the two models behind them."""

    gains: np.ndarray
    without: Quality
    informed: Quality
    scale: str
    swap_gain: float
    # What errors in taking out the conditions may have cost.
    blur: float
    # The log of the largest factor by which the source narrows the regression of one column.
    sharpness: float

    def summary(self) -> dict[str, Any]:
        fields = asdict(replace(self, gains=np.empty(0)))
        return {name: value for name, value in fields.items() if name != "gains"}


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
    gains = np.empty(folds.n_rows)
    gains[folds.rows()] = informed.scores - without.scores - swap_gain
    blur = _blur(informed, source, target, run.generator("blur"))
    narrowed = np.log(without.model.start.scales / informed.model.start.scales).mean(axis=0)
    sharpness = float(narrowed.max()) if informed.scale == without.scale else 0.0
    qualities = (without.quality, informed.quality)
    return Direction(gains, *qualities, informed.scale, swap_gain, blur, sharpness)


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
    tried = set()
    for scale in _SCALES:
        block, given = getattr(target, scale), getattr(source, scale, None)
        context = (conditions,) if given is None else (conditions, given.features, _radius(given))
        if (id(block), id(given)) not in tried:
            tried.add((id(block), id(given)))
            starts[scale] = Conditional.fit(context, block, True, folds, run.part(scale, 0, 0.1))

    some = folds.at_most(_CHOICE_ROWS)
    scores = {scale: it.scores(some) - 2 * it.block.optimism for scale, it in starts.items()}

    def advantage(scale: str) -> float:
        gains = scores[scale] - scores["residual"]
        return float(gains.mean()) - standard_error(gains)

    scale = max(starts, key=advantage)
    model = starts.pop(scale)
    starts.clear()
    if effort and folds.n_rows >= FEWEST_ROWS_FOR_NETWORKS:
        affordable = max(2, _MOST_COMPONENTS_IN_ALL // len(model.block.targets))
        n_components = min(n_components, affordable)
        model = model.corrected(n_components, effort, run.part("network", 0.1, 1))
    quality, inherited = model.quality(), target.quality if "residual" in scale else Quality()
    quality = replace(
        quality,
        start_shortfall=quality.start_shortfall + inherited.start_shortfall - model.block.optimism,
        network_shortfall=quality.network_shortfall + inherited.network_shortfall,
    )
    return Fit(model, scale, model.scores(folds), quality)


def _radius(block: Block) -> np.ndarray:
    """A shared scale, as under heavy tails, shows in a row's length but faintly in each column."""
    features = block.features
    if len(features) < 2 or block.targets.has_cells:
        return features[:0]
    radius = np.sqrt(np.einsum("fr,fr->r", features, features) / len(features))
    return (radius[None] - radius.mean()) / (radius.std() + 1e-6)


def _source_place(model: Conditional) -> slice:
    """Where the source stands among the features of an informed model."""
    return slice(len(model.context[0]), sum(map(len, model.context)))


def _blur(informed: Fit, source: Side, target: Side, rng: np.random.Generator) -> float:
    """The score lost when both residuals are jolted by as much as their fits may be off."""
    if "residual" not in informed.scale or source.quality.model == "none":
        return 0.0

    def jolt(side: Side, values: np.ndarray) -> np.ndarray:
        variance = 2 * side.quality.shortfall / len(side.residual.targets)
        return np.sqrt(variance) * rng.normal(size=values.shape)

    model, losses = informed.model, []
    own = _source_place(model)
    for fold, rows in chunks(model.folds.at_most(_SWAP_ROWS)):
        features, targets = model.features(rows), model.block.targets.take(rows)
        moved, shift = np.zeros_like(features), jolt(target, targets.value)
        if not source.residual.targets.has_cells:  # an atom predicts as it stands
            moved[own] = jolt(source, features[own])
        # Opposite jolts cancel the slope and leave the curvature.
        jolted = [
            model.score(
                fold, rows, features + s * moved, targets.standardised(s * shift, np.ones(1))
            )
            for s in (-1, 1)
        ]
        losses.append(model.score(fold, rows) - np.mean(jolted, axis=0))
    # The model without the source loses the target's own shortfall too.
    return max(float(np.concatenate(losses).mean()) - target.quality.shortfall, 0.0)


def _swap_gain(
    informed: Fit, without: Fit, source: Side, folds: Folds, rng: np.random.Generator
) -> float:
    """How far the model without the source can be improved by the model with it.

    Averaged over other rows' sources, the informed model is itself a density of the target given
    the conditions alone. Whatever it gains that way came from luck in training, not the source.
    """
    if informed.quality.model == without.quality.model == "linear":
        return 0.0
    model, some = informed.model, folds.at_most(_SWAP_ROWS)
    swapped = _source_place(model)

    def gains(n_draws: int) -> np.ndarray:
        ratios = []
        for fold, rows in chunks(some):
            rows = rows[_line_up(source.profile[:, rows], rng)]
            features, base = model.features(rows), without.model.score(fold, rows)
            draws, own = [], features[swapped].copy()
            for donors in _neighbours_in_line(len(rows), n_draws):
                features[swapped] = own[:, donors]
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

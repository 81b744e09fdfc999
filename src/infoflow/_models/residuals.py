"""What is left of a variable once the conditions have set its location and scale.

I(X;Y|Z) is unchanged when X and Y are shifted and stretched by any functions of Z, and what is
left is far easier to model or to swap between rows.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from infoflow._inputs import Variable
from infoflow._models.conditional import Conditional, Quality
from infoflow._models.encoding import Block, Encoded, encode, normalised
from infoflow._models.folds import MOST_FITTED_ROWS, Folds
from infoflow._models.terms import Term
from infoflow._runtime import Run

# Fewer rows than this never favour a network.
FEWEST_ROWS_FOR_NETWORKS = 150
_CHOICE_ROWS = 20_000


@dataclass(frozen=True)
class Side:
    """One variable on four scales. Scales that are the same are one object."""

    residual: Block
    residual_scores: Block
    raw: Block
    scores: Block
    # What the conditions say of each row. Rows that agree here can trade residuals.
    profile: np.ndarray
    # Each column's share of spread that the conditions leave, for those with a density.
    unexplained: dict[str, float]
    # The columns before the conditions were taken out (kept unless the rows are very many), and
    # the curves and products that did it.
    unadjusted: Block
    curves: tuple[Term, ...] = ()
    quality: Quality = field(default_factory=Quality)


def residualise(
    variable: Variable, conditions: np.ndarray, folds: Folds, effort: float, run: Run
) -> Side:
    """`effort` scales the networks' training; 0 leaves them out."""
    rng = run.generator("ties")
    encoded = [encode(column, rng) for column in variable]
    raw = scores = Block.join([column.raw for column in encoded])
    if any(column.scores is not column.raw for column in encoded):
        scores = Block.join([column.scores for column in encoded])
    if not len(conditions):
        return Side(scores, scores, raw, scores, conditions, {}, scores)

    parts = _better_scales(encoded, conditions, folds, run.part("scale", 0, 0.05))
    is_raw = all(part is column.raw for part, column in zip(parts, encoded, strict=True))
    block = raw if is_raw else Block.join(parts)
    del encoded, parts  # on a million rows, copies set the peak of memory
    model = Conditional.fit((conditions,), block, False, folds, run.part("start", 0.05, 0.1))
    if effort and folds.n_rows >= FEWEST_ROWS_FOR_NETWORKS:
        model = model.corrected(1, effort, run.part("network", 0.1, 1))
    location, scale = model.moments()
    targets = block.targets.standardised(location, scale)

    # A residual of an atom is no longer an atom, so such a column predicts as it stands.
    smooth = np.flatnonzero(~targets.censored())
    features = targets.value
    if len(smooth) < len(targets):
        features = block.features.copy()
        features[np.isin(block.feature_owner, targets.owner[smooth])] = targets.value[smooth]
    spread = np.median(scale[:, folds.at_most(_CHOICE_ROWS).rows()], axis=1)
    profile = (location / spread[:, None]).astype(np.float32)
    del location, scale
    halving_loss = model.halving_loss(run.part("half", 1, 1)) if effort else 0.0
    residual = Block(features, block.feature_owner, targets, block.optimism)
    return Side(
        residual=residual,
        residual_scores=normalised(residual),
        raw=raw,
        scores=scores,
        profile=profile,
        unexplained={variable[targets.owner[t]].name: float(spread[t]) for t in smooth},
        unadjusted=block if folds.n_rows <= MOST_FITTED_ROWS else residual,
        curves=model.start.curves,
        quality=replace(model.quality(), halving_loss=halving_loss),
    )


def _better_scales(
    encoded: list[Encoded], conditions: np.ndarray, folds: Folds, run: Run
) -> list[Block]:
    """For each column, the scale on which the conditions predict it better."""
    folds, chosen = folds.at_most(_CHOICE_ROWS), []
    for column in encoded:
        options = [column.raw]
        if column.scores.targets is not column.raw.targets:
            options.append(column.scores)

        def merit(block: Block) -> float:
            model = Conditional.fit((conditions,), block, False, folds, run)
            return float(model.scores(folds).mean()) - 2 * block.optimism

        chosen.append(max(options, key=merit) if len(options) > 1 else column.raw)
    return chosen

"""Whether a source tells more about a target than a fit that was made without it.

Rao's score tests, on families of functions that are fixed beforehand. Each family pays for all of
its members, so the p-value holds whichever of them a search has picked.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from infoflow._independence.serial import variance_inflation
from infoflow._independence.tails import log_tail
from infoflow._models.nested import NestedFit, extended
from infoflow._models.terms import Curve, Interaction, Lines, Ridge, Term

# Each family's share of the level, in a weighted Bonferroni rule. Lines are the commonest links.
_SHARES = {
    "lines": 0.25,
    "line": 0.3,
    "parabola": 0.1,
    "curve": 0.1,
    "product": 0.1,
    "any product": 0.05,
    "scale": 0.08,
    "selected": 0.02,
}
_KNOTS = 5
# The shapes among which the search chooses for one pair of features: knots, steps and frequencies.
_SHAPES = 100
# A function with less than this share of its squared length outside the fit is rounding error.
_COLLINEAR = 1e-9


@dataclass(frozen=True)
class Parabolas:
    """The squares of standardised features, held level where a few rows would rule them."""

    features: tuple[int, ...]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return values[list(self.features)].clip(-3, 3) ** 2


class Evidence(NamedTuple):
    """`feature` is the source's most telling one, and `term` the function that showed it."""

    log_pvalue: float
    feature: int
    term: Term | None
    is_scale: bool = False


def score_test(
    null: NestedFit, values: np.ndarray, source: Sequence[int], selected: Sequence[Term] = ()
) -> Evidence | None:
    """None where the source is a linear function of the conditions.

    Args:
        null: A fit that does not read the source.
        values: All features, the source's among them.
        source: Their places.
        selected: Terms that read the source, from a search among all features.
    """
    lines = _axes(null, values[list(source)])
    if not len(lines):
        return None
    noise = null.noise[null.noise.std(axis=1) > 1e-7]
    if not len(noise):
        return Evidence(0.0, source[0], None)
    test = _Test(noise, lines, null.span.degrees_of_freedom)
    found = [
        Evidence(test(_axes(null, design)) + math.log(n_rivals / _SHARES[family]), feature, term)
        for family, n_rivals, feature, term, design in _location_trials(
            null, values, source, selected
        )
    ]
    found += _scale_evidence(null, values, source, lines)
    best = min(found, key=lambda evidence: evidence.log_pvalue)
    together = test(lines) - math.log(_SHARES["lines"])
    # With one feature the first two families are one, which has both shares.
    if len(lines) == 1:
        together = test(lines) - math.log(_SHARES["lines"] + _SHARES["line"])
    return best._replace(log_pvalue=min(best.log_pvalue, together, 0.0))


class _Test:
    """The log p-value of orthonormal functions, whatever each row's variance (White 1980).

    The variance is never taken below that of even noise: rare values that happen not to meet
    would make it far too small. Memory that the fit leaves in the noise raises it (Bartlett 1935).
    """

    def __init__(self, noise: np.ndarray, lines: np.ndarray, dof: int) -> None:
        self.noise = noise * np.sqrt(max(dof, 1) / np.square(noise).sum(axis=1, keepdims=True))
        self.squares = np.square(self.noise) * noise.shape[1] / max(dof, 1)
        left = noise - (noise @ lines.T) @ lines
        left = left[left.std(axis=1) > 1e-7]
        self.inflation = variance_inflation(lines, left).mean(axis=0).max() if len(left) else 1.0

    def __call__(self, axes: np.ndarray) -> float:
        if not len(axes):
            return 0.0
        statistic = 0.0
        for noise, squares in zip(self.noise, self.squares, strict=True):
            sizes, directions = np.linalg.eigh((axes * squares) @ axes.T)
            scores = (axes @ noise) @ directions
            statistic = max(statistic, float(scores**2 @ (1 / sizes.clip(1))) / self.inflation)
        size = len(axes)
        return log_tail(statistic - size, 2 * size, math.sqrt(8 / size)) + math.log(len(self.noise))


def _location_trials(
    null: NestedFit, values: np.ndarray, source: Sequence[int], selected: Sequence[Term]
) -> Iterator[tuple[str, int, int, Term, np.ndarray]]:
    for feature in source:
        yield "line", len(source), feature, Lines((feature,)), values[feature, None]
        if (curve := _curve(values, feature, _KNOTS)) is not None:
            design = curve(values)
            yield "parabola", len(source), feature, _curve(values, feature, 0) or curve, design[:2]
            yield "curve", len(source), feature, curve, design

    own = values[list(source)]
    root = 1 if null.weights is None else np.sqrt(null.weights)
    scores = np.max([np.square((own * root * row) @ values.T) for row in null.noise], axis=0)
    scores /= np.square(own * root) @ np.square(values).T + 1e-9
    used = sorted(null.used_features.union(source))
    for family, partners in (("product", used), ("any product", list(range(len(values))))):
        place, partner = divmod(int(scores[:, partners].argmax()), len(partners))
        product = Interaction(Lines((source[place],)), Lines((partners[partner],)))
        yield family, len(source) * len(partners), source[place], product, product(values)[2:]

    for term in selected:
        if not isinstance(term, Lines):
            read = [feature for feature in term.features if feature in source]
            if isinstance(term, Ridge):
                read.sort(key=lambda feature: -abs(term.weights[term.features.index(feature)]))
            yield "selected", len(source) * len(values) * _SHAPES, read[0], term, term(values)


def _scale_evidence(
    null: NestedFit, values: np.ndarray, source: Sequence[int], lines: np.ndarray
) -> list[Evidence]:
    if null.scale_span is None:
        return []
    # The conditions of the location are the likeliest to have a weak effect on the scale too.
    conditions = Lines(tuple(sorted(null.used_features.difference(source))))
    span = extended(null.scale_span, [conditions], values)
    test = _Test(span.residuals(null.scale_scores()), lines, span.degrees_of_freedom)
    price, found = math.log(len(source) / _SHARES["scale"]), []
    for feature in source:
        term = _curve(values, feature, 0) or Lines((feature,))
        axes = span.new_axes(span.extension(term, values))
        found.append(Evidence(test(axes) + price, feature, term, is_scale=True))
    return found


def _curve(values: np.ndarray, feature: int, n_knots: int) -> Curve | None:
    """Over all but the outermost rows. None for a feature that has two values there."""
    some = np.sort(values[feature, :: 1 + values.shape[1] // 2000])
    some = some[len(some) // 100 : len(some) - len(some) // 100]
    if np.count_nonzero(np.diff(some)) < 2:
        return None
    return Curve((feature,), some[0], some[-1], n_knots)


def _axes(null: NestedFit, design: np.ndarray) -> np.ndarray:
    """An orthonormal basis of what the fit leaves of these functions."""
    left = null.weighted_residuals(design)
    sizes, directions = np.linalg.eigh(left @ left.T)
    new = sizes > _COLLINEAR * max(design.shape[1], sizes.max(initial=0))
    return (directions[:, new] / np.sqrt(sizes[new])).T @ left

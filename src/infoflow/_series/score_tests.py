"""Whether a source tells more about a target than a fit that was made without it.

Rao's score tests, on families of functions that are fixed beforehand. Each family pays for all of
its members, so the p-value holds whichever of them a search has picked.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dsyev

from infoflow._independence.serial import variance_inflation
from infoflow._independence.tails import log_tail
from infoflow._models.nested import NestedFit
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


class LinkEvidence(NamedTuple):
    """`feature` is the source's most telling one, and `term` the function that showed it."""

    log_pvalue: float
    feature: int
    term: Term | None
    is_scale: bool = False


def score_test(
    null: NestedFit, values: np.ndarray, source: list[int], selected: Sequence[Term] = ()
) -> LinkEvidence | None:
    """None where the source is a linear function of the conditions.

    Args:
        null: A fit that does not read the source.
        values: All features, the source's among them.
        source: Their places.
        selected: Terms that read the source, from a search among all features.
    """
    members = list(_location_members(null, values, source, selected))
    left = null.weighted_residuals(np.concatenate([values[source], *(t.design for t in members)]))
    lines = _axes(left[: len(source)])
    if not len(lines):
        return None
    noise = null.noise[null.noise.std(axis=1) > 1e-7]
    if not len(noise):
        return LinkEvidence(0.0, source[0], None)
    test = _ScoreTest(noise, lines, null.span.degrees_of_freedom)
    designs = np.split(left, np.cumsum([len(source), *(len(t.design) for t in members)]))[1:-1]
    found = [
        LinkEvidence(test(_axes(design)) + math.log(n_rivals / _SHARES[family]), feature, term)
        for (family, n_rivals, feature, term, _), design in zip(members, designs, strict=True)
    ]
    found += _scale_evidence(null, values, source, lines)
    best = min(found, key=lambda evidence: evidence.log_pvalue)
    # With one feature the first two families are one, which has both shares.
    together = test(lines) - math.log(_SHARES["lines"] + _SHARES["line"] * (len(source) == 1))
    return best._replace(log_pvalue=min(best.log_pvalue, together, 0.0))


class _Member(NamedTuple):
    family: str
    n_rivals: int
    feature: int
    term: Term
    design: np.ndarray


class _ScoreTest:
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
            sizes, directions = _eigh((axes * squares) @ axes.T)
            scores = (axes @ noise) @ directions
            statistic = max(statistic, float(scores**2 @ (1 / sizes.clip(1))) / self.inflation)
        size = len(axes)
        return log_tail(statistic - size, 2 * size, math.sqrt(8 / size)) + math.log(len(self.noise))


def _location_members(
    null: NestedFit, values: np.ndarray, source: list[int], selected: Sequence[Term]
) -> Iterator[_Member]:
    for feature in source:
        yield _Member("line", len(source), feature, Lines((feature,)), values[feature, None])
        if (curve := _curve(values, feature)) is not None:
            design = curve(values)
            yield _Member("parabola", len(source), feature, replace(curve, n_knots=0), design[:2])
            yield _Member("curve", len(source), feature, curve, design)

    own = values[source] * (1 if null.weights is None else np.sqrt(null.weights))
    scores = np.max([np.square((own * row) @ values.T) for row in null.noise], axis=0)
    scores /= np.square(own) @ np.square(values).T + 1e-9
    used = sorted(null.used_features.union(source))
    for family, partners in (("product", used), ("any product", list(range(len(values))))):
        place, partner = divmod(int(scores[:, partners].argmax()), len(partners))
        product = Interaction(Lines((source[place],)), Lines((partners[partner],)))
        n_rivals = len(source) * len(partners)
        yield _Member(family, n_rivals, source[place], product, product(values)[2:])

    for term in selected:
        if not isinstance(term, Lines):
            read = [feature for feature in term.features if feature in source]
            if isinstance(term, Ridge):
                read.sort(key=lambda feature: -abs(term.weights[term.features.index(feature)]))
            n_rivals = len(source) * len(values) * _SHAPES
            yield _Member("selected", n_rivals, read[0], term, term(values))


def _scale_evidence(
    null: NestedFit, values: np.ndarray, source: list[int], lines: np.ndarray
) -> list[LinkEvidence]:
    if null.scale_span is None:
        return []
    span, scores = null.scale_residuals
    test = _ScoreTest(scores, lines, span.degrees_of_freedom)
    left = span.residuals(np.concatenate([values[source], Parabolas(tuple(source))(values)]))
    price = math.log(len(source) / _SHARES["scale"])
    return [
        LinkEvidence(test(_axes(left[place :: len(source)])) + price, feature, None, is_scale=True)
        for place, feature in enumerate(source)
    ]


def _curve(values: np.ndarray, feature: int) -> Curve | None:
    """Over all but the outermost rows. None for a feature that has two values there."""
    some = np.sort(values[feature, :: 1 + values.shape[1] // 2000])
    some = some[len(some) // 100 : len(some) - len(some) // 100]
    if np.count_nonzero(np.diff(some)) < 2:
        return None
    return Curve((feature,), some[0], some[-1], _KNOTS)


def _axes(functions: np.ndarray) -> np.ndarray:
    """An orthonormal basis of them."""
    sizes, directions = _eigh(functions @ functions.T)
    new = sizes > _COLLINEAR * max(functions.shape[1], sizes[-1])
    return (directions[:, new] / np.sqrt(sizes[new])).T @ functions


def _eigh(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """NumPy's checks cost several times the work on matrices this small."""
    return dsyev(matrix)[:2]

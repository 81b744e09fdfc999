"""The location-scale regression on its own rows, refitted with some features hidden or shown.

A feature is hidden by putting its linear prediction from others in its place. Every term then
stays, and becomes the nearest function of its kind of the features that are left.
"""

import copy
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from infoflow._models.least_squares import Span
from infoflow._models.location_scale import (
    _SCORING_STEPS,
    _fisher_scoring,
    _limits,
    _scale_scores,
)
from infoflow._models.stepwise import PREDICTION_LEVEL, Stepwise, _shares
from infoflow._models.terms import Lines, Term
from infoflow._models.variables import Features

# A refit costs rows × rank², and each source needs several. These hold one to about 10 ms.
_MOST_PRODUCTS, _LEAST_RANK = 1e8, 48
# Squared noise says less than the noise does, and supports fewer terms.
_SCALE_SHARE = 1 / 3


@dataclass(frozen=True)
class NestedFit:
    """Each method gives a new fit, and leaves this one as it is.

    Attributes:
        outputs: Shaped (column, row).
        span: Of the location.
        scale_span: Of the log scale, whose last feature is the location. None for a fixed scale.
        log_scale: For each row, up to a constant. None where the scale has no terms.
    """

    features: Features
    outputs: np.ndarray
    span: Span
    scale_span: Span | None
    log_scale: np.ndarray | None = None

    @classmethod
    def start(cls, features: Features, outputs: np.ndarray, has_scale: bool) -> Self:
        """With the forced lines alone. Only a single output can have a scale."""
        span, forced = Span(features.n_rows, features.levels), np.flatnonzero(features.forced)
        forced = forced[: max(span.degrees_of_freedom // 3, 0)]
        span = extended(span, [Lines(tuple(forced.tolist()))], features.values)
        return cls(features, outputs, span, Span(features.n_rows) if has_scale else None)

    @property
    def scale_terms(self) -> list[Term]:
        return [] if self.scale_span is None else self.scale_span.terms

    @property
    def n_terms(self) -> int:
        return len(self.span.terms) + len(self.scale_terms)

    @cached_property
    def weights(self) -> np.ndarray | None:
        return None if self.log_scale is None else np.exp(-2 * self.log_scale[0])

    @cached_property
    def noise(self) -> np.ndarray:
        return self.weighted_residuals(self.outputs)

    @cached_property
    def used_features(self) -> set[int]:
        return _features_of(self.span.terms + self.scale_terms) - {len(self.features)}

    def weighted_residuals(self, values: np.ndarray) -> np.ndarray:
        centred = self._weighted(values)
        return centred - (centred @ self._weighted_axes.T) @ self._weighted_axes

    @cached_property
    def _weighted_axes(self) -> np.ndarray:
        if self.weights is None:
            return self.span.axes
        return _orthonormal(self._weighted(self.span.axes))

    def _weighted(self, values: np.ndarray) -> np.ndarray:
        centred = self.span._centre(values, self.weights)[0]
        return centred if self.weights is None else centred * np.sqrt(self.weights)

    @cached_property
    def scale_residuals(self) -> tuple[Span, np.ndarray]:
        """A span for the scale, and scores that are large where the noise is wider than it says.

        The location's features are the likeliest to have a weak effect on the scale too.
        """
        assert self.scale_span is not None
        lines = Lines(tuple(sorted(self.used_features)))
        span = extended(self.scale_span, [lines], self.features.values)
        log_scale = np.log(self.noise.std(keepdims=True) + 1e-100)
        return span, span.residuals(_scale_scores(self.noise, log_scale))

    def searched(self, level: float, most_rounds: int, rng: np.random.Generator) -> Self:
        """With the terms that a stepwise search adds to the location. The scale stays."""
        if not most_rounds or np.all(self.span.residuals(self.outputs).std(axis=1) < 1e-7):
            return self
        search = _search(self.features.values, level, rng, self.span, 1)
        for _ in range(most_rounds):
            if not search.step(self.outputs):
                break
        if level > PREDICTION_LEVEL:
            search.refine()
        return self if search.span.rank == self.span.rank else replace(self, span=search.span)

    def hiding(self, hidden: list[int], known: list[int]) -> Self:
        """The `known` features predict the hidden ones, and join as lines. The scale stays."""
        values = self.features.values.copy()
        predictors = extended(Span(self.span.n_rows), [Lines(tuple(known))], values).axes
        values[hidden] = (values[hidden] @ predictors.T) @ predictors
        terms = [*self.span.terms, Lines(tuple(known))]
        span = extended(Span(self.span.n_rows, self.span.levels), terms, values)
        return replace(self, features=replace(self.features, values=values), span=span)

    def adding(self, features: Features, terms: Iterable[Term]) -> Self:
        """The scale stays as it was fitted."""
        span = extended(self.span, terms, features.values)
        if features is self.features and span.rank == self.span.rank:
            return self
        fit = replace(self, features=features, span=span)
        if self.weights is not None:  # only the new axes need weighting
            new = _orthonormal(self.weighted_residuals(span.axes[len(self.span.axes) :]))
            vars(fit)["_weighted_axes"] = np.concatenate([self._weighted_axes, new])
        return fit

    def rescaled(
        self, terms: list[Term], most_rounds: int = 0, rng: np.random.Generator | None = None
    ) -> Self:
        """With a scale of these terms, and of those that a search of `most_rounds` adds."""
        if self.scale_span is None:
            return self
        left = self.span.residuals(self.outputs)
        values = np.concatenate([self.features.values, self.outputs - left])
        span = extended(Span(self.span.n_rows), terms, values)
        current = np.log(1.4 * np.median(np.abs(left), axis=1, keepdims=True) + 1e-100)
        current = _fisher_scoring(span, left, current, 2 + _SCORING_STEPS * bool(terms))
        if most_rounds and rng is not None:
            search = _search(values, PREDICTION_LEVEL, rng, span, _SCALE_SHARE)
            span = search.span
            for _ in range(most_rounds):
                if not search.step(_scale_scores(left, current)):
                    break
                current = _fisher_scoring(span, left, current, _SCORING_STEPS)
        if not span.terms:
            return replace(self, scale_span=span, log_scale=None)
        # Where the scale is small, an unweighted fit's error would be most of the residual.
        left = self.span.residuals(self.outputs, np.exp(-2 * _bounded(current)[0]))
        current = _fisher_scoring(span, left, current, 2)
        return replace(self, scale_span=span, log_scale=_bounded(current))


def extended(span: Span, terms: Iterable[Term], values: np.ndarray) -> Span:
    """A copy of the span with the terms, or with as many of them as leave room."""
    span = copy.copy(span)
    span.terms, terms = list(span.terms), [term for term in terms if term.features]
    # Lines go apart, since a span accepts them on less support.
    lines: list[Term] = [term for term in terms if isinstance(term, Lines)]
    for batch in filter(None, (lines, [term for term in terms if not isinstance(term, Lines)])):
        joined = Lines(_Stack(batch).features) if batch is lines else _Stack(batch)
        extension = span.extension(joined, values)
        if 0 < len(extension) <= span.degrees_of_freedom / 2:
            span.add(extension)
            span.terms[-1:] = batch
        elif len(extension) and len(batch) > 1:
            span = extended(span, batch[:-1], values)
    return span


@dataclass(frozen=True)
class _Stack:
    """Several terms as one, which a span takes in a single step."""

    terms: list[Term]

    @property
    def features(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(feature for term in self.terms for feature in term.features))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.concatenate([term(values) for term in self.terms])


def _search(
    values: np.ndarray, level: float, rng: np.random.Generator, span: Span, share: float
) -> Stepwise:
    """On a copy of the span, which may grow by this share of the rank that is affordable."""
    search = Stepwise(Features.optional(values), level, rng, extended(span, [], values))
    affordable = share * max(_LEAST_RANK, math.sqrt(_MOST_PRODUCTS / span.n_rows))
    search._most_rank = min(search._most_rank, span.rank + affordable)
    return search


def _orthonormal(functions: np.ndarray) -> np.ndarray:
    return np.linalg.inv(np.linalg.cholesky(functions @ functions.T)) @ functions


def _features_of(terms: Iterable[Term]) -> set[int]:
    """Apart from the faint weights of a ridge."""
    used = set[int]()
    for term in terms:
        shares = _shares(term)
        used.update(np.compress(shares > shares.max() / 100, term.features).tolist())
    return used


def _bounded(log_scale: np.ndarray) -> np.ndarray:
    return log_scale.clip(*_limits(log_scale)) - np.median(log_scale)

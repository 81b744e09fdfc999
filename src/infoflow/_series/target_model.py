"""One model of a target, from which every link into it is read.

A link's value is the gain in log likelihood when its source joins the model, less what the added
coefficients would gain by chance. Its p-value comes from the model without the source.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from infoflow._estimators import Density
from infoflow._estimators.protocol import standard_error
from infoflow._inputs import Column
from infoflow._inputs.scaling import normal_scores, standardise
from infoflow._models.families import fit_base
from infoflow._models.location_scale import choose_warps
from infoflow._models.nested import NestedFit
from infoflow._models.stepwise import PREDICTION_LEVEL
from infoflow._models.terms import Lines, Term
from infoflow._models.variables import (
    FEW_LEVELS,
    Features,
    Nominal,
    Ordinal,
    dequantise,
    encode_discrete,
    encode_features,
    indicators,
    is_categorical,
    is_continuous,
)
from infoflow._models.warp import Warp
from infoflow._runtime import Run
from infoflow._series.history import History, Lagged
from infoflow._series.score_tests import LinkEvidence, Parabolas, score_test

# A needless term costs a link little, and a missed one can fake a link.
_LEVEL = 0.05
_ROUNDS, _ROUNDS_FOR_ONE_SOURCE = 16, 2
# Noise of this share of what the target's own lines leave is added to it. Without noise, the
# errors of fitting a deterministic map would pass for information. It caps a value near 4.6 nats.
_DITHER = 0.01
_NEAR_THE_CAP = 3.0
# A term that the search missed enters a value only on evidence that chance seldom gives.
_LOG_CLEAR = math.log(1e-3)
_RAREST_SYMBOL = 0.02
_MOST_OUTPUTS = 16


@dataclass(frozen=True)
class TargetModel:
    """`owners` has each feature's series and lag. `response` is None for a continuous target."""

    fit: NestedFit
    features: Features
    owners: Sequence[Lagged]
    response: Nominal | Ordinal | None
    run: Run

    @classmethod
    def start(cls, history: History, target: str, others: Sequence[Lagged], run: Run) -> Self:
        """With lines for the target's own past. The `others` are on offer to `searched`."""
        n_rows, (column,) = len(history.rows), history.columns([(target, 0)])
        fixed = encode_features(history.fixed_conditions(), n_rows)
        # Products are sought among the first features, so the likeliest come first.
        names = history.past(target) + sorted(others, key=lambda name: name[1])
        values, owners = history.features(names)
        features = fixed + Features(values, np.array([name == target for name, _ in owners], bool))
        response: Nominal | Ordinal | None = None
        if column.n_levels > 1 and is_continuous(column):
            outputs = _continuous(column, features, run.generator("encoding"))
        else:
            outputs, response = _discrete(column)
        fit = NestedFit.start(features, outputs, has_scale=response is None)
        return cls(fit, features, [("", 0)] * len(fixed) + owners, response, run)

    def searched(self, hidden: Collection[Lagged] = ()) -> Self:
        fit = self.fit.hiding(self._places(hidden), []) if hidden else self.fit
        rng = self.run.generator("terms")
        fit = fit.adding(fit.features, self._curves_of_last_step(fit, rng))
        return replace(self, fit=_grown(fit, _ROUNDS, rng))

    def link(self, names: Sequence[Lagged], conditions: Collection[Lagged]) -> dict[str, Any]:
        """The figures of the source whose columns are `names`, as JSON values.

        The test also holds the lines of `conditions` fixed, whether or not the search took them.
        """
        source, fit = self._places(names), self.fit
        if not _reading(fit.span.terms + fit.scale_terms, source):
            return self._figures(
                fit, source, self._test(self._holding(fit, conditions), source), fit
            )
        null = self._without(fit, source, conditions)
        # A source can win the place of a parent that resembles it, so the search goes on.
        rng, is_used = self.run.generator("refit"), not fit.used_features.isdisjoint(source)
        null = null.searched(_LEVEL, is_used, rng)
        if fit.scale_terms:
            null = null.rescaled(fit.scale_terms, bool(_reading(fit.scale_terms, source)), rng)
        evidence = self._test(null, source, _reading(fit.span.terms, source))
        return self._figures(null, source, evidence, fit)

    def added(self, names: Sequence[Lagged], conditions: Collection[Lagged]) -> dict[str, Any]:
        """Like `link`, for a source that was hidden from the search."""
        source, null, fit = self._places(names), self.fit, self.fit
        evidence = self._test(self._holding(null, conditions), source)
        if evidence is not None and evidence.log_pvalue < _LOG_CLEAR:
            fit = fit.adding(self._showing(fit, source), [Lines(tuple(source))])
            fit = _grown(fit, _ROUNDS_FOR_ONE_SOURCE, self.run.generator("refit"))
            # What that search has found about other columns is no credit to the source.
            null = self._without(fit, source, conditions).rescaled(fit.scale_terms)
        return self._figures(null, source, evidence, fit)

    def _curves_of_last_step(self, fit: NestedFit, rng: np.random.Generator) -> list[Term]:
        """A start for the search, from the nearest lag alone.

        In a smooth signal the older own past extrapolates the trend. It then stands in for the sum
        of the drivers, and no one of them gains enough to enter.
        """
        lags = np.array([lag for _, lag in self.owners])
        own = np.unique(lags[self.features.forced & (lags > 0)])
        if len(own) < 2:
            return []
        recent = fit.hiding(np.flatnonzero(lags > own[0]).tolist(), [])
        terms = recent.searched(PREDICTION_LEVEL, _ROUNDS, rng).span.terms
        return [term for term in terms if not isinstance(term, Lines)]

    def _without(
        self, fit: NestedFit, source: list[int], conditions: Collection[Lagged]
    ) -> NestedFit:
        forced = np.flatnonzero(self.features.forced).tolist()
        return fit.hiding(source, sorted({*forced, *self._places(conditions)}))

    def _places(self, names: Collection[Lagged]) -> list[int]:
        wanted = set(names)
        return [place for place, owner in enumerate(self.owners) if owner in wanted]

    def _showing(self, fit: NestedFit, source: list[int]) -> Features:
        if fit.features is self.features:
            return self.features
        values = fit.features.values.copy()
        values[source] = self.features.values[source]
        return replace(self.features, values=values)

    def _holding(self, fit: NestedFit, conditions: Collection[Lagged]) -> NestedFit:
        return fit.adding(fit.features, [Lines(tuple(self._places(conditions)))])

    def _test(
        self, null: NestedFit, source: list[int], selected: Sequence[Term] = ()
    ) -> LinkEvidence | None:
        return score_test(null, self.features.values, source, selected) if source else None

    def _figures(
        self, null: NestedFit, source: list[int], evidence: LinkEvidence | None, full: NestedFit
    ) -> dict[str, Any]:
        """`full` has the terms in which the source may act."""
        found = {"estimator": Density._name, "n_conditions": len(null.used_features)}
        found["is_modelled"] = True
        if evidence is None:
            note = "The source is a function of the conditions; it adds nothing."
            nothing = {"value": 0.0, "stderr": 0.0, "pvalue": 1.0, "lag": -1}
            return found | nothing | {"warnings": [note] * bool(source)}
        value, stderr = self._gain(null, source, evidence, full)
        note = "The relation is nearly deterministic, so the value is only a lower bound."
        return found | {
            "value": value,
            "stderr": stderr,
            "pvalue": math.exp(evidence.log_pvalue),
            "lag": self.owners[evidence.feature][1],
            "warnings": [note] * (value > _NEAR_THE_CAP and self.response is None),
        }

    def _gain(
        self, null: NestedFit, source: list[int], evidence: LinkEvidence, full: NestedFit
    ) -> tuple[float, float]:
        if evidence.log_pvalue < _LOG_CLEAR:
            gains = self._scores(self._informed(null, source, evidence, full)) - self._scores(null)
            n_added = len(source)
        else:  # a weak link adds to the null, whose other errors then cancel
            terms = [term for term in _reading(full.span.terms, source) if len(term.features) < 3]
            informed = self._with_source(null, source, terms)
            gains = self._normal_scores(informed) - self._normal_scores(null)
            n_added = informed.span.rank - null.span.rank
        # The second part is the spread of a chi-square, which rules near independence.
        chance = math.sqrt(n_added / 2) / len(gains)
        return float(gains.mean()), math.hypot(standard_error(gains, serial=True), chance)

    def _informed(
        self, null: NestedFit, source: list[int], evidence: LinkEvidence, full: NestedFit
    ) -> NestedFit:
        """The full fit, with all that the null has found since and with what the test saw."""
        terms = [term for term in null.span.terms if not _is_among(term, full.span.terms)]
        scale_terms = [term for term in null.scale_terms if not _is_among(term, full.scale_terms)]
        if evidence.is_scale and not _reading(full.scale_terms, source):
            scale_terms += [Lines((evidence.feature,)), Parabolas((evidence.feature,))]
        if evidence.term and all(isinstance(t, Lines) for t in _reading(full.span.terms, source)):
            terms.append(evidence.term)
        fit, scale_terms = self._with_source(full, source, terms), full.scale_terms + scale_terms
        return fit.rescaled(scale_terms) if scale_terms else fit

    def _with_source(self, fit: NestedFit, source: list[int], terms: list[Term]) -> NestedFit:
        """With its lines and the `terms`, and with its parabolas if Akaike's rule takes them."""
        fit = fit.adding(self._showing(fit, source), [Lines(tuple(source)), *terms])
        curved = fit.adding(fit.features, [Parabolas(tuple(source))])
        price = (curved.span.rank - fit.span.rank) / (2 * fit.span.n_rows)
        gain = np.mean(self._normal_scores(curved) - self._normal_scores(fit))
        return curved if gain > price else fit

    def _scores(self, fit: NestedFit) -> np.ndarray:
        """Each row's log likelihood, less its share of half a nat a coefficient (Wilks 1938)."""
        n_rows = fit.span.n_rows
        if self.response is None:
            warp = Warp.fit(fit.noise[0])
            n_weights = len(warp.knots) + (0 if fit.scale_span is None else fit.scale_span.rank)
            scores = warp.log_density(fit.noise[0]) + math.log(_share_left(fit)) / 2
            scores -= 0 if fit.log_scale is None else fit.log_scale[0]
            return scores - n_weights / (2 * n_rows)
        axes = fit.span.axes * math.sqrt(n_rows)
        lines = Features(axes, np.ones(len(axes), dtype=bool), may_curve=False)
        base = fit_base(lines, self.response, self.run.generator("likelihood"))
        width = self.response.n_levels - 1 if isinstance(self.response, Nominal) else 1
        return base.likelihood(lines, self.response).log_prob() - width * len(axes) / (2 * n_rows)

    def _normal_scores(self, fit: NestedFit) -> np.ndarray:
        """For small gains this agrees with the above, with less noise and far less work."""
        noise = fit.noise if isinstance(self.response, Nominal) else fit.noise[:1]
        sizes, directions = np.linalg.eigh(noise @ noise.T / noise.shape[1])
        noise, sizes = directions.T[sizes > 1e-12] @ noise, sizes[sizes > 1e-12, None]
        return -np.sum(noise**2 / sizes + np.log(sizes / _share_left(fit)), axis=0) / 2


def strongest_lag(history: History, source: str, target: str, others: Sequence[Lagged]) -> int:
    """By the score tests, given the lines of the conditions. For estimators that name no lag."""
    if len(history.lags) == 1:
        return history.lags[0]
    history = history.between(source, target)
    (column,), n_rows = history.columns([(target, 0)]), len(history.rows)
    values, owners = history.features([*history.past(target), *others, *history.window(source)])
    is_known = np.array([name != source for name, _ in owners], dtype=bool)
    if is_known.all():
        return -1
    is_graded = column.n_levels > 1 and is_continuous(column)
    outputs = normal_scores(column)[None] if is_graded else _discrete(column)[0]
    features = encode_features(history.fixed_conditions(), n_rows)
    features = Features(values, is_known) + features
    null = NestedFit.start(features, outputs, has_scale=is_graded)
    evidence = score_test(null, features.values, np.flatnonzero(~is_known).tolist())
    return -1 if evidence is None else owners[evidence.feature][1]


def _grown(fit: NestedFit, most_rounds: int, rng: np.random.Generator) -> NestedFit:
    return fit.searched(_LEVEL, most_rounds, rng).rescaled(fit.scale_terms, most_rounds, rng)


def _share_left(fit: NestedFit) -> float:
    """Residuals on the fitted rows are smaller than the noise, by the degrees of freedom spent."""
    return max(fit.span.degrees_of_freedom, 1) / fit.span.n_rows


def _is_among(term: Term, terms: Sequence[Term]) -> bool:
    return any(term is other for other in terms)


def _reading(terms: Sequence[Term], features: Sequence[int]) -> list[Term]:
    return [term for term in terms if not set(term.features).isdisjoint(features)]


def _continuous(column: Column, features: Features, rng: np.random.Generator) -> np.ndarray:
    outputs = standardise(dequantise(column, rng))[None]
    outputs = choose_warps(features, outputs, rng)[0](outputs[0])[0][None]
    left = NestedFit.start(features, outputs, has_scale=False).noise
    return outputs + _DITHER * np.median(np.abs(left)) / 0.6745 * rng.normal(size=outputs.shape)


def _discrete(column: Column) -> tuple[np.ndarray, Nominal | Ordinal]:
    """The numbers to regress, and the response. A few common values may well be symbols."""
    if column.n_levels == 1:
        return np.zeros((1, len(column.values))), Nominal(column.codes, 1)
    is_even = column.counts.min() >= _RAREST_SYMBOL * len(column.values)
    if is_categorical(column) or (column.n_levels <= FEW_LEVELS and is_even):
        return indicators(column)[:_MOST_OUTPUTS], Nominal(column.codes, column.n_levels)
    scores = normal_scores(column)
    return np.array([scores, standardise(np.abs(scores))]), encode_discrete(column)

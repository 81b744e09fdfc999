"""One question to the model: its p-value, and its value by steps of rising effort."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from infoflow._core import diagnosis, pairs
from infoflow._core.comparison import density_estimate
from infoflow._core.covariance_test import Conditions, Evidence, Residuals
from infoflow._core.fits import Fits, SideFit, Sources, in_order
from infoflow._core.inference import Candidate, best_candidate, from_evidence, with_misfit
from infoflow._core.regression import can_regress, nested_fits
from infoflow._core.tails import equivalent_information
from infoflow._core.testing import Tested, test_given
from infoflow._core.wide import NARROW, WideSample, held_out_log_pvalue, is_wide
from infoflow._estimators import Gaussian
from infoflow._estimators.ceiling import within_range
from infoflow._estimators.degenerate import without_degenerate
from infoflow._estimators.discrete import lone_share
from infoflow._estimators.protocol import RawEstimate, RawTestResult
from infoflow._inputs import Column, Sample
from infoflow._models.adjustment import Adjusted, Adjustment, outputs_of
from infoflow._models.least_squares import Span
from infoflow._models.location_scale import Fit
from infoflow._models.regressor import cross_predictions
from infoflow._models.variables import MOST_INDICATORS, absorbed_factor, encode_features
from infoflow._results.methods.steps import Step, step_names
from infoflow._runtime import Run

FEWEST_HELD_OUT_ROWS = 30
_LOG_SIGNIFICANT, _LOG_CLEAR = math.log(0.05), math.log(0.001)
# With no more of the rows alone in their state, counts miss too little mass to matter (Good 1953).
_MOST_LONE_ROWS = 0.02
# Up to this many nats, the evidence of the test is itself a fair lower estimate.
_WEAK = 0.02
# Rows that depend on each other may carry this much, and still be too few units to prove it.
_SIZEABLE = 0.1
# The share of the level that held-out scores get, where a side is too wide for the covariances.
_HELD_OUT_SHARE = 0.1
# Fits on their own rows take memory for each row. Of more rows, a part settles a plain link.
_MOST_FITTED_ROWS, _PILOT_ROWS, _LOG_PLAIN = 200_000, 50_000, math.log(1e-6)
# A smoother's squared bias may be this multiple of its variance, even where no probe shows it.
_MOST_SQUARED_BIAS = 4
# Evidence of which misfit may explain a smaller share than this stands without a warning.
_NOTABLE_MISFIT = 0.3


@dataclass(frozen=True)
class Model:
    """Answers any number of questions, and remembers the fits that they share.

    The options are those of `Density`. With no components, no network is tried.
    """

    n_folds: int = 5
    n_components: int = 5
    regressor: Any = None
    fits: Fits = field(default_factory=Fits, compare=False, repr=False)

    def ask(self, sample: Sample, run: Run, sources: Sources = Sources.ONE) -> "Question":
        """The rows are settled. No answer depends on names, on order, or on which side is X."""
        x, y, z = map(in_order, (sample.x, sample.y, sample.z))
        if (not z and len(x) == 1) or absorbed_factor(x + y + z) in x + y:
            sources = Sources.ONE  # there is nothing to share, or a source that cannot be hidden
        sample, run = replace(sample, x=x, y=y, z=z), replace(run, path=())
        may_swap = sources in (Sources.ONE, Sources.REST)
        is_swapped = may_swap and [c.key for c in y] < [c.key for c in x]
        sample = sample.swapped() if is_swapped else sample
        if self.regressor is not None and z:
            sample = replace(sample, z=z + self._predictions(sample, run))
        return Question(self, sample, run, sources, is_swapped)

    def _predictions(self, sample: Sample, run: Run) -> tuple[Column, ...]:
        """Cross-fitted, to be stacked with the conditions (Wolpert 1992)."""
        x, y = self.fits.sides(sample, Sources.ONE, run.seed)
        features = encode_features(sample.z, sample.design)
        folds = sample.design.folds(self.n_folds, run.generator("folds"), apart=features.levels)
        found = cross_predictions(
            self.regressor, features, outputs_of(x.parts + y.parts)[0], folds, run
        )
        return tuple(Column("the regressor's prediction", row) for row in found if np.ptp(row))


@dataclass(frozen=True)
class Question:
    """Each part is worked out when it is first needed, and once."""

    model: Model
    sample: Sample
    run: Run
    sources: Sources
    is_swapped: bool = False

    @cached_property
    def test(self) -> RawTestResult:
        sample, evidence, pvalue = self.sample, self._tested.evidence, math.exp(self._log_pvalue)
        sides = {" x": " y", " y": " x"} if self.is_swapped else {}
        components = {
            name[:-2] + sides.get(name[-2:], name[-2:]): math.exp(own.log_pvalue)
            for name, own in evidence.families.items()
        }
        notes = [diagnosis.misfit_conditions(self._as_asked)] * self._may_be_misfit
        width = sum(len(s.basis.sets["linear"]) for s in (self.residuals.x, self.residuals.y))
        width += sum(not column.optional for column in sample.z)
        if pvalue > 0.05 and width > sample.n_rows / 2:
            notes.append(diagnosis.no_power(sample.n_rows, width))
        null = ", sums by group" if sample.design.groups is not None else ""
        return RawTestResult(
            statistic=equivalent_information(self._log_pvalue, sample.n_rows),
            pvalue=pvalue,
            null="residual covariance" + null + ", long-run variance" * sample.design.is_series,
            components=components,
            warnings=tuple(notes),
            diagnostics={"steps": self._steps(), "n_regressors": self._tested.span.rank},
        )

    @cached_property
    def estimate(self) -> RawEstimate:
        """It is positive wherever the test is significant, and its interval reaches 0 elsewhere."""
        sample = self.sample
        if (candidates := self._without_test()) is not None:
            return self._finished(best_candidate(candidates), [])
        evidence, notes = self._tested.evidence, []
        implied = equivalent_information(self._log_pvalue, sample.n_rows)
        score = math.sqrt(2 * sample.n_rows * implied)
        n_effective = evidence.null.dof / evidence.design_effect
        best = from_evidence(sample, score, n_effective, evidence.n_products)
        is_significant = self._log_pvalue <= _LOG_SIGNIFICANT
        is_faint = self._log_pvalue > _LOG_CLEAR and best.estimate.value < _WEAK / 2
        if (is_significant and not is_faint) or (sample.serial and best.estimate.value > _SIZEABLE):
            best = best_candidate(self._candidates())
            best = best._replace(estimate=_at_least(best.estimate, min(implied, _WEAK)))
        found = with_misfit(best.estimate, evidence.strongest.misfit, self._tested.error_variance)
        if found.interval is not None and not is_significant:
            found = replace(found, interval=(0.0, found.interval[1]))
        if sample.z:
            x, y = self._sides
            is_linear = self._is_pooled or (x.fit.span.is_linear and y.fit.span.is_linear)
            notes += diagnosis.determined_columns(x.parts + y.parts, is_linear)
        if evidence.strongest.misfit > _NOTABLE_MISFIT:
            notes.append(diagnosis.misfit_conditions(self._as_asked))
        return self._finished(best._replace(estimate=found), notes, *self._steps())

    @property
    def residuals(self) -> Residuals:
        """Of X and Y as the model has ordered them, for tests that resample."""
        return self._tested.residuals

    @property
    def evidence(self) -> Evidence:
        return self._tested.evidence

    @cached_property
    def strongest_column(self) -> Column:
        """Of the source, which is X where the sides are not swapped."""
        if len(x := self._as_asked.x) == 1:
            return x[0]
        residuals = self.residuals
        return (residuals.turned() if self.is_swapped else residuals).strongest_column()

    @cached_property
    def is_countable(self) -> bool:
        return is_countable(self.sample)

    @cached_property
    def conditions_used(self) -> tuple[Column, ...]:
        """Those that predict either side, and those that are not optional."""
        if not any(column.optional for column in self.sample.z):
            return self.sample.z
        x, y = self._sides
        return tuple(
            c for c in self.sample.z if not c.optional or c.key in x.used or c.key in y.used
        )

    @property
    def _as_asked(self) -> Sample:
        return self.sample.swapped() if self.is_swapped else self.sample

    @property
    def _is_pooled(self) -> bool:
        return self.sources in (Sources.EACH, Sources.ALL)

    @cached_property
    def _sides(self) -> tuple[SideFit, SideFit]:
        return self.model.fits.sides(self.sample, self.sources, self.run.seed)

    @cached_property
    def _tested(self) -> Tested:
        """First from each side's own fit, and where that leaves doubt from a better one of both."""
        sample, design = self.sample, self.sample.design
        if not sample.z and not self._is_pooled:
            x, y = (
                self.model.fits.marginal(s, design, self.run.seed) for s in (sample.x, sample.y)
            )
            residuals = Residuals.of(x, y, Conditions(()), Span(design))
            return Tested(residuals, residuals.evidence(), Span(design))
        return test_given(sample, *self._sides, not self._is_pooled, self.run)

    @property
    def _may_be_misfit(self) -> bool:
        tested, evidence = self._tested, self._tested.evidence
        reach = _MOST_SQUARED_BIAS * tested.n_selected / math.sqrt(evidence.null.dof + 1)
        is_within_reach = tested.ran_out or 2 * self.sample.n_rows * evidence.statistic < reach**2
        return evidence.strongest.misfit > _NOTABLE_MISFIT or (
            is_within_reach and evidence.log_pvalue <= _LOG_SIGNIFICANT
        )

    @cached_property
    def _log_pvalue(self) -> float:
        log_pvalue = self._tested.evidence.log_pvalue
        if not self._needs_codes:
            return log_pvalue
        log_pvalue = min(log_pvalue - math.log1p(-_HELD_OUT_SHARE), 0.0)
        return log_pvalue if log_pvalue < 2 * _LOG_SIGNIFICANT else min(log_pvalue, self._held_out)

    @cached_property
    def _held_out(self) -> float:
        """The log p-value of the codes, at their share of the level."""
        return held_out_log_pvalue(self._codes) - math.log(_HELD_OUT_SHARE)

    def _steps(self) -> list[str]:
        tested, steps = self._tested, [Step.COVARIANCE_TEST]
        steps += [Step.POOLED if self._is_pooled else Step.ADJUSTED] * bool(self.sample.z)
        steps += [Step.REFITTED] * (tested.adjustment is not None)
        steps += [Step.G_TEST] * ("counts" in tested.evidence.families)
        steps += [Step.HELD_OUT_TEST] * ("_held_out" in vars(self))
        steps += [Step.REGRESSOR] * (self.model.regressor is not None and bool(self.sample.z))
        return step_names(step.name for step in steps)

    def _finished(self, best: Candidate, notes: list[str], *steps: str) -> RawEstimate:
        found = best.estimate
        # A probe that has found something measures its own shortfall, whatever the columns.
        if not (self.is_countable or Step.PROBE in best.steps):
            notes = notes + diagnosis.too_few_rows(self.sample, self._is_pooled)
        diagnostics: dict[str, Any] = {
            "steps": step_names(steps, (step.name for step in best.steps))
        }
        diagnostics["is_countable"] = self.is_countable
        found = replace(
            found, warnings=(*notes, *found.warnings), diagnostics=found.diagnostics | diagnostics
        )
        return within_range(found, self.sample)

    def _without_test(self) -> list[Candidate] | None:
        """The candidates where a part of the test's evidence already makes it significant."""
        sample = self.sample
        if self._needs_codes and self._held_out <= _LOG_SIGNIFICANT:
            return self._codes
        is_fitted = sample.z or len(sample.x + sample.y) > 2
        if sample.n_rows <= _MOST_FITTED_ROWS or not is_fitted or self.sources is not Sources.ONE:
            return None
        rng = self.run.generator("pilot")
        rows = sample.design.order if sample.serial else rng.permutation(sample.n_rows)
        pilot = replace(self, sample=sample.take(np.sort(rows[:_PILOT_ROWS])))
        if self.is_countable or pilot._log_pvalue > _LOG_PLAIN:
            return None
        return self._from_wide_sides() if self._wide else [self._from_densities(sample)]

    def _candidates(self) -> list[Candidate]:
        """Each step is taken only if those before it have left something to find."""
        if self.is_countable:
            return [pairs.counts(self.sample)]
        if self._wide:
            return self._from_wide_sides()
        found, is_enough = self._from_pair()
        if not is_enough:
            regression, is_enough = self._from_regression()
            is_enough = is_enough and all(
                own.assured <= regression[0].estimate.value for own in found
            )
            found += regression
        if is_enough:
            return found
        if self.sample.n_rows < max(FEWEST_HELD_OUT_ROWS, 2 * self.model.n_folds):
            gaussian = Candidate(Gaussian()._estimate(self.sample, self.run), 0.0, (Step.GAUSSIAN,))
            return found or [gaussian]
        if not self._is_pooled:
            return [*found, self._from_densities(self.sample, self._tested.adjustment)]
        # A density pays for every column with held-out likelihood, so idle ones are left out.
        checked = without_degenerate(self._without_idle_columns())
        if checked.settled is not None:
            return [
                Candidate(replace(checked.settled, warnings=checked.warnings), 0, (Step.EXACT,))
            ]
        return [*found, self._from_densities(checked.sample)]

    def _from_pair(self) -> tuple[list[Candidate], bool]:
        """The first step. With conditions its estimates only serve as a check on the second."""
        sample, design, rng = self.sample, self.sample.design, self.run.generator("ties")
        if not design.is_unweighted_rows:
            return [], False
        is_pair = not sample.z and len(sample.x) == len(sample.y) == 1
        has_states = all(c.is_discrete if is_pair else c.recurs for c in sample.columns)
        found = [pairs.discounted_counts(sample)] if has_states and not sample.serial else []
        if not is_pair:
            return found + self._from_residual_pair(rng), False
        x, y = sorted(sample.x + sample.y, key=lambda c: (not c.nominal, c.is_continuous))
        if self.evidence.grid is not None:
            found.append(pairs.counts(sample, self.evidence.grid))
        if y.is_continuous:
            found.append(pairs.copula_bound(x, y, design, self.evidence.design_effect))
        if y.nominal:
            return found, bool(found) and not sample.serial
        nearest, is_resolved = pairs.neighbours(x, y, design, rng)
        return [*found, nearest], is_resolved

    def _from_residual_pair(self, rng: np.random.Generator) -> list[Candidate]:
        """Neighbours see detail that is too fine for any smooth model."""
        if (
            not self.sample.z
            or len(self.sample.y) > 1
            or (len(self.sample.x) > 1 and not self._is_pooled)
        ):
            return []
        source, (target,) = self._parts
        if len(source) > 1:
            source = [part for part in source if part.column.key == self.strongest_column.key]
        parts = [source[0], target]
        if not all(part.is_continuous and part.residuals.any() for part in parts):
            return []
        x, y = (Column(part.column.name, part.residuals[0]) for part in parts)
        return [pairs.given_conditions(pairs.neighbours(x, y, self.sample.design, rng)[0])]

    @cached_property
    def _parts(self) -> tuple[list[Adjusted], list[Adjusted]]:
        adjustment = self._tested.adjustment
        return (
            (self._sides[0].parts, self._sides[1].parts)
            if adjustment is None
            else (adjustment.x, adjustment.y)
        )

    def _from_regression(self) -> tuple[list[Candidate], bool]:
        """The second step, with each side that is one column as the target, until one will do."""
        x, y = self._parts
        ways = [(x, y, self.residuals), *[(y, x, self.residuals.turned())] * (not self._is_pooled)]
        found, rng = [], self.run.generator("regression")
        for source, target, residuals in sorted(ways, key=lambda way: not way[1][0].is_continuous):
            if not can_regress(source, target, residuals.null.dof):
                continue
            before = self._sides[1].before if self._is_pooled else None
            null = self._null_fit(target)
            for nested in nested_fits(source, target[0], null, before and before.fit, rng):
                candidate, is_enough = nested.estimate(self.sample, residuals, rng)
                if candidate is not None and self._tested.adjustment is not None:
                    candidate = candidate.raised(
                        self._tested.adjustment.bias(candidate.estimate.value)
                    )
                if candidate is not None and is_enough:
                    return [candidate], True
                found += [] if candidate is None else [candidate]
        return found, False

    def _null_fit(self, target: list[Adjusted]) -> Fit:
        """Of the target, in a span that fits the source too."""
        if self._tested.adjustment is not None:
            fit, span = self._tested.adjustment.fit, self._tested.span
        else:
            source, own = self._sides if target is self._sides[1].parts else self._sides[::-1]
            fit, span = own.fit, own.fit.span.joined(source.fit.span)
            if span.rank == fit.span.rank:
                return fit
        return Fit.on(span, fit.features, *outputs_of(target), fit.scale_span)

    def _without_idle_columns(self) -> Sample:
        x, before = self.sample.x, self._sides[1].before
        if len(x) > NARROW:
            predictors, strongest = self._sides[1].predictors, self.strongest_column
            used = {predictors[own].key for own in before.fit.used_features} if before else set()
            x = tuple(column for column in x if column.key in {strongest.key, *used})
        x, z = (tuple(replace(c, optional=False) for c in own) for own in (x, self.conditions_used))
        return replace(self.sample, x=x, z=z)

    def _from_densities(self, sample: Sample, adjustment: Adjustment | None = None) -> Candidate:
        """The last step."""
        import os

        if not os.environ.get("SHARE"):
            adjustment = None
        adjustment = adjustment or Adjustment.of(sample, self.run.generator("adjustment"))
        adjustment = adjustment.without_exact()
        if not (adjustment.x and adjustment.y):
            return from_evidence(sample, 0.0, sample.n_rows, 1)
        model = self.model
        return density_estimate(sample, adjustment, model.n_folds, model.n_components, self.run)

    @cached_property
    def _wide(self) -> WideSample | None:
        is_pooled = (
            self._is_pooled and len(self.sample.y) == 1 and len(self.sample.x) <= MOST_INDICATORS
        )
        return (
            WideSample.of(self.sample, self.run) if is_wide(self.sample) and not is_pooled else None
        )

    @cached_property
    def _needs_codes(self) -> bool:
        return (
            self._wide is not None
            and not self.is_countable
            and not self._wide.suits_full_models(self.run)
        )

    @cached_property
    def _codes(self) -> list[Candidate]:
        assert self._wide is not None
        return self._wide.estimates(self.model.n_folds, self._from_densities, self.run)

    def _from_wide_sides(self) -> list[Candidate]:
        if self._needs_codes:
            return self._codes
        full = self._from_densities(self.sample)
        found = full.estimate
        # Curved codes bend the effect of the conditions on both sides, which can pass for a link.
        is_determined = found.diagnostics.get("excess_risk", math.inf) < 0.02 + 0.2 * found.value
        is_enough = is_determined and (found.diagnostics["is_linear"] or self.sample.z)
        return [full] if is_enough else [full, *self._codes]


def is_countable(sample: Sample) -> bool:
    return all(c.recurs for c in sample.columns) and lone_share(sample) <= _MOST_LONE_ROWS


def _at_least(found: RawEstimate, least: float) -> RawEstimate:
    if found.value >= least:
        return found
    shift, interval, pointwise = least - found.value, found.interval, found.pointwise
    return replace(
        found,
        value=least,
        interval=interval and (interval[0], interval[1] + shift),
        pointwise=None if pointwise is None else pointwise + shift,
    )

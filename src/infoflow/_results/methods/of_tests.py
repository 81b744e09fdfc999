"""The methods of an `IndependenceResult`, from the name of its null."""

from typing import TYPE_CHECKING

from infoflow._results.methods.of_estimates import EXACT, OLD_FORMAT
from infoflow._results.methods.of_estimators import estimator_sentences, regressor_sentences
from infoflow._results.wording import counted

if TYPE_CHECKING:
    from infoflow._results.independence import IndependenceResult

_RESAMPLES = {
    "permutation": "permutation{s} of the rows",
    "permutation within strata": "permutation{s} within each state of the conditions",
    "permutation of residuals": "permutation{s} of the residuals",
    "local permutation": "local permutation{s} (Runge 2018) of residuals between rows with similar "
    "conditions",
    "circular shift": "circular shift{s}",
    "circular shift within strata": "circular shift{s} within each state of the conditions",
    "circular shift of residuals": "circular shift{s} of the residuals",
}
_GAMMA = "gamma fitted to "


def independence_sentences(test: "IndependenceResult") -> list[str]:
    question = f" {test._question(most=None)}" if test.variables else " X and Y"
    hypothesis = f"the {'conditional ' * bool(test._given())}independence of{question}"
    if threshold := test.settings.get("threshold"):
        hypothesis = f"whether the information between{question} exceeds {threshold:g} nats"
    return [f"We tested {hypothesis}, on {counted(test.n_samples, 'row')}.", *_steps(test)]


def _steps(test: "IndependenceResult") -> list[str]:
    if test.null == "exact":
        return [EXACT]
    if test.estimator == "auto" and not test.variables:
        return [OLD_FORMAT, f"Its null was {test.null!r}."]
    if "threshold" in test.settings:
        return [
            *_statistic(test, test.diagnostics.get("estimator", test.estimator)),
            "The p-value is that of a one-sided Wald test whose standard error allows for bias, "
            "or that of the test of independence if it is larger.",
            *_rows(test),
        ]
    nulls = test.null.split("; ")
    sentences = [sentence for null in nulls for sentence in _against(null, test)]
    if len(nulls) > 1:
        sentences.append("The two tests were combined by the rule of Simes (1986).")
    return sentences + _rows(test)


def _against(null: str, test: "IndependenceResult") -> list[str]:
    if "residual" in null:
        by_moments = "Each family's null was a gamma law with three moments taken from the rows."
        return [*_covariance(test), _resamples(null, test) if null in _RESAMPLES else by_moments]
    if test.estimator in ("auto", "discrete"):
        return ["The statistic was the information in the table of counts.", _resamples(null, test)]
    if null.startswith("Wilks"):
        scores = " of the normal scores of ranks" * bool(test.settings.get("copula"))
        return [f"The canonical correlations{scores} were tested by Wilks' lambda, with Rao's F."]
    held_out = "The held-out estimate was compared with √2 times its standard error, one-sided."
    return [
        *_statistic(test, test.estimator),
        held_out if null == "held-out gain" else _resamples(null, test),
    ]


def _covariance(test: "IndependenceResult") -> list[str]:
    adjusted = (
        "Both sides were adjusted for the conditions by undersmoothed stepwise regressions of "
        "location and scale."
    )
    n_families = len(test.components.keys() - {"counts"})
    families = "one family" if n_families == 1 else f"{n_families} families"
    return [
        *([adjusted, *regressor_sentences(test.settings)] if test._given() else []),
        "The generalised covariance measure (Shah and Peters 2020) was taken over "
        f"{families} of features of the {'residuals' if test._given() else 'ranks'}"
        + ", joined by the Cauchy combination (Liu and Xie 2020)" * (n_families > 1)
        + ".",
    ]


def _statistic(test: "IndependenceResult", name: str) -> list[str]:
    return estimator_sentences(name, test.settings, {}, bool(test._given()))


def _resamples(null: str, test: "IndependenceResult") -> str:
    count, kind = test.settings.get("n_resamples"), null.removeprefix(_GAMMA)
    words = _RESAMPLES[kind].format(s="s" * (count != 1)) if kind in _RESAMPLES else repr(kind)
    drawn = f"{count:,} {words}" if count else words
    if null.startswith(_GAMMA):
        return f"Its p-value came from a gamma tail fitted to {drawn}."
    return f"The statistic was compared with {drawn}, for a p-value of (b + 1)/(B + 1)."


def _rows(test: "IndependenceResult") -> list[str]:
    if "n_groups" in test.settings:
        groups = counted(test.settings["n_groups"], "group")
        return [f"The null allowed for dependence within each of {groups}."]
    if not test.settings.get("serial"):
        return []
    is_bartlett = test.null.endswith(("long-run variance", "effective rows"))
    return [f"The null allowed for autocorrelation{' (Bartlett 1935)' * is_bartlett}."]

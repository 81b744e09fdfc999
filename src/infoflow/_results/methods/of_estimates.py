"""The methods of an `Estimate`, for each quantity that it can hold."""

from typing import TYPE_CHECKING

from infoflow._results.methods.of_estimators import estimator_sentences
from infoflow._results.methods.of_series import lag_sentences
from infoflow._results.wording import counted, join_names

if TYPE_CHECKING:
    from infoflow._results.estimate import Estimate

EXACT = "No model was fitted: the columns are constant or determine one another."
OLD_FORMAT = "An earlier release saved this result, and its default method differed from today's."
MINIMUM_INFORMATION = (
    "What two sources tell together was split into redundant, unique and synergistic parts "
    "(Williams and Beer 2010), with the lesser of what each tells alone as the redundancy "
    "(Barrett 2015)."
)
_SOURCES = {
    "information storage": "active information storage (Lizier et al. 2012)",
    "divergence": "Kullback–Leibler divergence",
    "total correlation": "total correlation (Watanabe 1960)",
}


def estimate_sentences(estimate: "Estimate") -> list[str]:
    opening = f"We estimated the {_quantity(estimate)}"
    if estimate.variables:
        opening += f" {estimate._formula(most=None)}"
    opening += f", in {estimate.unit}, from {counted(estimate.n_samples, 'row')}."
    return [opening, *lag_sentences(estimate.settings), *_steps(estimate), *_interval(estimate)]


def _quantity(estimate: "Estimate") -> str:
    quantity = estimate._quantity
    if quantity == "directed information":
        is_rate = estimate.settings.get("instantaneous")
        return f"{quantity} rate (Massey 1990)" if is_rate else "transfer entropy (Schreiber 2000)"
    is_conditional = quantity in ("mutual information", "entropy") and estimate._given()
    return f"conditional {quantity}" if is_conditional else _SOURCES.get(quantity, quantity)


def _steps(estimate: "Estimate") -> list[str]:
    quantity = estimate._quantity
    if quantity == "smoothed entropy":
        return _smoothed_entropy(estimate)
    if quantity == "divergence":
        return _divergence(estimate)
    if quantity == "entropy":
        return _entropy(estimate)
    if quantity == "total correlation":
        chain = "It is the sum of each column's information about the columns before it."
        return [chain, *_estimators(estimate, has_conditions=bool(estimate._given()))]
    if "quantity" in estimate.settings:
        return [MINIMUM_INFORMATION, *_estimators(estimate, bool(estimate._given()))]
    if estimate.estimator == "density" and not estimate.variables:
        return [OLD_FORMAT]
    if _is_exact(estimate):
        return [EXACT]
    return _estimators(estimate, bool(estimate._given()) or quantity == "directed information")


def _is_exact(estimate: "Estimate") -> bool:
    """Screening settles these before any estimator runs, so none has left a record."""
    is_bare = estimate.diagnostics.keys() == {"n_omitted", "ignored_columns"}
    return is_bare and (estimate.stderr == 0 or estimate.value == float("inf"))


def _estimators(estimate: "Estimate", has_conditions: bool) -> list[str]:
    return [
        sentence
        for name in estimate.estimator.split(", ")
        for sentence in estimator_sentences(
            name, estimate.settings, estimate.diagnostics, has_conditions
        )
    ]


def _entropy(estimate: "Estimate") -> list[str]:
    measured, sentences = estimate.settings.get("differential", ()), []
    if len(measured) < len(estimate.variables.get("x", ())):
        sentences.append(
            "Discrete columns were counted, with the correction of Grassberger (1988)."
        )
    if measured:
        sentences.append(
            f"The differential entropy of {join_names(measured)} was estimated column by column "
            "from the spacings of sorted values (Vasicek 1976)."
        )
    if estimate.estimator not in ("spacings", "discrete"):
        sentences.append(
            "By the chain rule, each column's information about earlier columns and any "
            "conditions was subtracted."
        )
        sentences += _estimators(estimate, has_conditions=False)
    return sentences


def _divergence(estimate: "Estimate") -> list[str]:
    if estimate.estimator == "discrete":
        return ["Log probabilities were estimated by the digamma function of each state's counts."]
    rival = " or, if held-out rows preferred it, from a classifier of the two samples"
    return [
        "The log density ratio came from a normal law for each sample"
        f"{rival * (estimate.estimator == 'density')}, and was cross-fitted (Chernozhukov et al. "
        "2018).",
        "The value is the variational estimate of Nguyen et al. (2010) with truncated ratios, "
        "corrected for the fit's excess risk (Akaike 1973).",
    ]


def _smoothed_entropy(estimate: "Estimate") -> list[str]:
    return [
        f"It is the entropy of a Gaussian mixture of width σ = {estimate.settings['sigma']:g} with "
        "a component at each row (Goldfeld et al. 2019), found by stratified Monte Carlo with "
        "control variates.",
        "Its analytic bounds come from pairwise distances (Kolchinsky and Tracey 2017).",
    ]


def _interval(estimate: "Estimate") -> list[str]:
    settings = estimate.settings
    if estimate.interval is None:
        return ["No interval is given."]
    if estimate.stderr == 0 and estimate.interval[0] == estimate.interval[1]:
        return []
    if estimate._quantity == "smoothed entropy":
        return ["The 95% interval covers Monte Carlo error alone."]
    errors = "standard errors"
    if "n_groups" in settings:
        errors += f" clustered by {counted(settings['n_groups'], 'group')} (Liang and Zeger 1986)"
    elif settings.get("serial"):
        errors += " from a long-run variance, as the rows form a series"
    if estimate.is_lower_estimate:
        return [f"The value errs low, so its 95% interval is one-sided; it rests on {errors}."]
    widened = ", and is widened by heuristic allowances for bias"
    return [f"The 95% interval rests on {errors}{widened * (estimate.estimator == 'density')}."]

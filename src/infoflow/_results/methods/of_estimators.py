"""How an amount of mutual information was estimated. Any result that holds one may use this."""

from collections.abc import Mapping
from typing import Any

from infoflow._results.wording import counted

Record = Mapping[str, Any]

_BOUNDS = {
    "ldr": "mean log density ratio",
    "dv": "Donsker–Varadhan bound",
    "nwj": "Nguyen–Wainwright–Jordan bound",
}
_CODES = "cross-fitted codes from regularised kernel canonical correlation (Vinod 1976)"
# By `diagnostics["basis"]`, where the value is no difference of two densities.
_OTHER_BASES = {
    "neighbours": "the nearest-neighbour estimate (Kraskov et al. 2004) on residuals from "
    "cross-fitted regressions, which was clearly higher than that of density models",
    "counts": "a lower bound from leave-one-out counts with absolute discounting (Ney et al. "
    "1994), which was clearly higher than the estimate of density models",
    "probe": "the held-out gain in log likelihood of stacked logistic probes, cross-fitted "
    "(Chernozhukov et al. 2018)",
    "contrastive": f"the InfoNCE lower bound (van den Oord et al. 2018) between {_CODES}",
}


def estimator_sentences(
    name: str, settings: Record, diagnostics: Record, has_conditions: bool
) -> list[str]:
    """Options and choices that were not recorded are left unsaid."""
    if name == "density":
        return _density(settings, diagnostics, has_conditions)
    if name in ("classifier", "midiff"):
        return _classifier(name, settings, diagnostics, has_conditions)
    if name == "ksg":
        return [
            "Information was estimated from nearest-neighbour counts in the maximum norm (Kraskov "
            f"et al. 2004{'; Frenzel and Pompe 2007' * has_conditions})"
            + _if_known(", with k = {}", settings.get("k"))
            + ", on the normal scores of ranks" * bool(settings.get("scale"))
            + "."
        ]
    if name == "gaussian":
        model = "a Gaussian copula" if settings.get("copula", True) else "a Gaussian model"
        return [
            f"Information was estimated from the canonical correlations of {model}, less their "
            "exact bias (Ince et al. 2017)."
        ]
    if name == "discrete":
        return [
            "Information was estimated from the counts of the states that occurred, with the bias "
            "correction of Grassberger (1988)."
        ]
    return [f"The estimator was {name!r}."]


def _density(settings: Record, diagnostics: Record, has_conditions: bool) -> list[str]:
    basis = diagnostics.get("basis")
    if basis in _OTHER_BASES:
        return [f"The value is {_OTHER_BASES[basis]}."]
    sentences = [f"Variables of many columns were reduced to {_CODES}."] * (basis == "codes")
    if has_conditions:
        sentences.append(
            "Both sides were adjusted for the conditions by stepwise regressions of location and "
            "scale"
            + ", with extremely randomised trees (Geurts et al. 2006) on their residuals"
            * bool(diagnostics.get("has_forest"))
            + "."
        )
        sentences += regressor_sentences(settings)
    sentences.append(
        "Information was estimated as the gain in held-out log likelihood of a model of one side "
        "with the other over a model without it, cross-fitted"
        + _if_known(" in {} folds", settings.get("n_folds"))
        + " (Chernozhukov et al. 2018) and corrected for the models' excess risk (Akaike 1973)."
    )
    return [*sentences, f"The models were {_density_models(settings, diagnostics)}."]


def _density_models(settings: Record, diagnostics: Record) -> str:
    networks = "mixture density networks (Bishop 1994)"
    if diagnostics.get("has_network"):
        return f"stepwise regressions, reshaped by {networks} that validation rows preferred"
    if "has_network" in diagnostics or settings.get("networks") is False:
        return "linear regressions" if diagnostics.get("is_linear") else "stepwise regressions"
    return f"stepwise regressions, reshaped by {networks} wherever validation rows preferred them"


def regressor_sentences(settings: Record) -> list[str]:
    if "regressor" not in settings:
        return []
    regressor = " ".join(str(settings["regressor"]).split())
    return [f"Cross-fitted predictions of {regressor} joined the conditions (Wolpert 1992)."]


def _classifier(
    name: str, settings: Record, diagnostics: Record, has_conditions: bool
) -> list[str]:
    if name == "midiff" and has_conditions:
        how = (
            "as I(X; Y, Z) − I(X; Z), by two classifiers that tell true rows from shuffled ones "
            "(Mukherjee et al. 2019)"
        )
    elif has_conditions:
        k = _if_known(" with k = {}", diagnostics.get("k", settings.get("k")))
        how = (
            "by a classifier that tells true rows from rows resampled by isolated nearest "
            f"neighbours{k} (Molavipour et al. 2020)"
        )
    else:
        how = "by a classifier that tells true rows from random pairs (Molavipour et al. 2020)"
    sentences = [f"Information was estimated {how}."]
    if "schedule" not in settings:
        return sentences
    if settings["schedule"] == "published":
        widths = " and ".join(map(str, settings["hidden"]))
        sentences.append(
            f"As published, a ReLU network with hidden layers of {widths} units was trained on "
            f"the raw values for {counted(settings['epochs'], 'epoch')}."
        )
    else:
        trials = [*diagnostics.get("trials", ()), *diagnostics.get("subtracted_trials", ())]
        n_networks = sum(trial.get("model") == "network" for trial in trials)
        kept = f", which they did in {n_networks} of {len(trials)} fits" if trials else ""
        sentences.append(
            "Unlike the published method, it started from a Gaussian log ratio"
            f"{' of residuals given the conditions' * has_conditions}, and added a network only "
            f"if validation rows preferred one{kept}."
        )
    return [
        *sentences,
        f"The value is the {_BOUNDS[settings['bound']]} on the held-out half of the rows, averaged "
        f"over {counted(settings['n_trials'], 'trial')}, with probabilities clipped at "
        f"τ = {settings['tau']:g}.",
    ]


def _if_known(words: str, value: object) -> str:
    return "" if value is None else words.format(value)

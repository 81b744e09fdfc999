"""How an amount of mutual information was estimated. Any result that holds one may use this."""

from collections.abc import Mapping
from typing import Any

from infoflow._results.methods.steps import step_sentences
from infoflow._results.wording import counted

Record = Mapping[str, Any]

_BOUNDS = {
    "ldr": "mean log density ratio",
    "dv": "Donsker–Varadhan bound",
    "nwj": "Nguyen–Wainwright–Jordan bound",
}
_DEFAULT_NAMES = ("auto", "density", "screening")
_NOT_RECORDED = "An earlier release computed this result, and did not record its default's steps."
CORRECTIONS = {
    "bh": "The false discovery rate was held at {alpha:g} (Benjamini and Hochberg 1995).",
    "holm": "The familywise error rate was held at {alpha:g} (Holm 1979).",
    "none": "P-values were compared with {alpha:g}, with no correction for their number.",
    "bonferroni": "Each step was tested at {alpha:g}, with Bonferroni's correction for its number "
    "of candidates. The values are not corrected for selection.",
}


def redundancy_sentence(settings: Record) -> str:
    rule = "with the lesser of what each tells alone as the redundancy (Barrett 2015)"
    if settings.get("redundancy") == "BROJA":
        rule = (
            "with the synergy as what they tell beyond the least that any law with the same two "
            "source–target margins would (Bertschinger et al. 2014)"
        )
    return (
        "What two sources tell together was split into redundant, unique and synergistic parts "
        f"(Williams and Beer 2010), {rule}."
    )


def estimator_sentences(
    names: str, settings: Record, diagnostics: Record, has_conditions: bool
) -> list[str]:
    """The default's recorded steps, or the named estimators, which have commas between."""
    if steps := diagnostics.get("steps"):
        return step_sentences(steps, settings.get("regressor"))
    return [
        sentence
        for name in names.split(", ")
        for sentence in _named(name, settings, diagnostics, has_conditions)
    ]


def _named(name: str, settings: Record, diagnostics: Record, has_conditions: bool) -> list[str]:
    """Options and choices that were not recorded are left unsaid."""
    if name in _DEFAULT_NAMES:
        return [] if "steps" in diagnostics else [_NOT_RECORDED]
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

"""The methods of an `InformationFlow` and of a `LayerProfile`."""

import math
from typing import TYPE_CHECKING

from infoflow._results.methods.of_estimators import estimator_sentences
from infoflow._results.methods.steps import step_names
from infoflow._results.wording import counted, join_names

if TYPE_CHECKING:
    from infoflow._results.by_layer import ResultByLayer
    from infoflow._results.information_flow import InformationFlow
    from infoflow._results.profile import LayerProfile

_POOLS = {
    "mean": "averaged over their positions",
    "first": "read at their first position",
    "last": "read at their last position",
}
_PROPAGATION = (
    "Each is a difference of entropies of Gaussian mixtures centred on passes of the inputs, by "
    "sample propagation as published, which gives no bounds."
)
_BOUNDS = (
    "Each value estimates the variational lower bound of Barber and Agakov (2003), for a decoder "
    "that was scored on passes apart from those that it was fitted to. The lower and upper bounds "
    "were moved outwards by four Monte Carlo standard errors."
)


def flow_sentences(flow: "InformationFlow") -> list[str]:
    noisy = [record for record in flow.records if record.sigma]
    inputs = counted(flow.n_samples, "input")
    if not noisy:
        return [
            f"We computed the entropy of the binned outputs of {_layers(flow, flow.layers)}, in "
            f"{flow.unit}, on {inputs}, with bins of width {flow.settings.get('bin_width')}.",
            "It measures clustering, and not information (Goldfeld et al. 2019).",
        ]
    has_labels = any(math.isfinite(record.i_y) for record in noisy)
    layers = _layers(flow, list(dict.fromkeys(record.layer for record in noisy)))
    least, most = (extreme(record.sigma for record in noisy) for extreme in (min, max))
    sigma = f"{least:.3g}" + f" to {most:.3g}" * (most > least)
    sentences = [
        f"We estimated I(X;T){' and I(Y;T)' * has_labels}, in {flow.unit}, for {layers}, with X "
        f"uniform over {inputs}.",
        f"T is a layer's output plus Gaussian noise of σ = {sigma} (Goldfeld et al. 2019).",
        _PROPAGATION if flow.estimator == "propagation" else _BOUNDS,
    ]
    if any(part.get("chains") for part in flow._parts()):
        sentences.append("The data-processing inequality was applied along chains of layers.")
    if any(math.isfinite(record.i_y_shuffled) for record in noisy):
        sentences.append(
            "I(Y;T) describes these inputs only, so it was also computed for one random "
            "permutation of the labels."
        )
    return sentences


def profile_sentences(profile: "LayerProfile") -> list[str]:
    n_tokens = profile.settings.get("n_tokens")
    n_inputs = profile.settings.get("n_sequences", profile.n_samples)
    sentences = [
        f"We estimated {profile._symbols[0]}, in {profile.unit}, by probing (Alain and Bengio "
        f"2016; Pimentel et al. 2020) {_layers(profile, profile.layers)}, from one forward pass "
        f"of {counted(n_inputs, 'input')} in evaluation mode."
    ]
    if n_tokens:
        is_next = tuple(profile.variables["labels"]) == ("next_token",)
        used = "all" if n_tokens == profile.n_samples else f"a random {profile.n_samples:,} of"
        sentences.append(
            f"Y was {'the next token' if is_next else 'a label of each token'}, for {used} "
            f"{n_tokens:,} labelled tokens. Each sequence was held out whole, and the standard "
            "errors were clustered likewise (Liang and Zeger 1986)."
        )
    if profile.settings.get("given_is_layer"):
        sentences.append(f"Z was the output of {join_names(list(profile.variables['given']))}.")
    for pool in sorted({record.pool for record in profile.records} & _POOLS.keys()):
        sentences.append(f"Sequences and maps were {_POOLS[pool]}, without padding.")
    steps = step_names(*(part.get("steps", ()) for part in profile._parts()))
    return [
        *sentences,
        *estimator_sentences(profile.estimator, {}, {"steps": steps} if steps else {}, False),
        "The 95% intervals rest on standard errors, widened by heuristic allowances for bias.",
    ]


def _layers(result: "ResultByLayer", names: list[str]) -> str:
    steps = f" at {len(result.steps)} steps of training" * (len(result.steps) > 1)
    return f"{counted(len(names), 'layer')} ({join_names(names)}){steps}"

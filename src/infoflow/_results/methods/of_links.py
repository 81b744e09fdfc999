"""The methods of an `InformationGraph` and of a `LagScan`, which measure their links alike."""

from typing import TYPE_CHECKING

from infoflow._results.methods.of_estimates import OLD_FORMAT
from infoflow._results.methods.of_estimators import estimator_sentences
from infoflow._results.methods.of_series import lag_sentences
from infoflow._results.wording import counted

if TYPE_CHECKING:
    from infoflow._results.base import Result
    from infoflow._results.link_graph import InformationGraph
    from infoflow._results.scanned_lags import LagScan

_CORRECTIONS = {
    "bh": "at a false discovery rate of {:g} (Benjamini and Hochberg 1995)",
    "holm": "at a family-wise error rate of {:g} (Holm 1979)",
    "none": "at p ≤ {:g}, with no correction for their number",
}
_DOUBLE_SELECTION = "double selection; Belloni et al. 2014"


def graph_sentences(graph: "InformationGraph") -> list[str]:
    settings = graph.settings
    quantity = "transfer entropy (Schreiber 2000)"
    if settings.get("instantaneous"):
        quantity = "directed information rate (Massey 1990)"
    sentences = [
        f"We estimated the {quantity} of {counted(graph._n_measured, 'link')} among "
        f"{len(graph.nodes)} series, each given the other series, in {graph.unit} per step, from "
        f"{counted(graph.n_samples, 'row')}.",
        *lag_sentences(settings),
    ]
    if graph.estimator == "auto" and "n_modelled" not in graph.diagnostics:
        sentences.append(OLD_FORMAT)
    elif n_modelled := graph.diagnostics.get("n_modelled"):
        sentences += _model_sentences("source", settings.get("prune", False))
        if n_kept := graph._n_measured - n_modelled:
            sentences.append(
                f"{counted(n_kept, 'link')} came from an earlier release's checkpoint."
            )
    else:
        names = graph.diagnostics.get("links_by_estimator") or [graph.estimator]
        sentences += _separate_sentences(graph, next(iter(names)), "link")
        if graph.diagnostics.get("is_pruned"):
            sentences.append(
                "Its conditions were the lagged columns that predict either end "
                f"({_DOUBLE_SELECTION})."
            )
    if (graph.lags >= 0).any() and settings.get("lags", 0) + settings.get("instantaneous", 0) > 1:
        sentences.append("A link's lag is that of its strongest score statistic.")
    if threshold := settings.get("threshold"):
        sentences.append(
            f"Each link was also held to exceed {threshold:g} nats, by a one-sided Wald test."
        )
    control = _CORRECTIONS[settings["correction"]].format(settings["alpha"])
    return [*sentences, f"Links were kept {control}."]


def scan_sentences(scan: "LagScan") -> list[str]:
    sentences = [
        f"We scanned lags {scan.lags[0]} to {scan.lags[-1]} for the information that one step of "
        f"{scan._names('source', None)} carries about {scan._names('target', None)}"
        f"{scan._given(', given the past of ', None)} (Wibral et al. 2013), in {scan.unit}, on the "
        f"same {counted(scan.n_samples, 'row')} at every lag.",
        *lag_sentences({**scan.settings, "lags": int(scan.lags[-1])}),
    ]
    if scan.diagnostics.get("n_modelled"):
        sentences += _model_sentences("lag", bool(scan._given()))
    else:
        sentences += _separate_sentences(scan, scan.estimator, "lag")
    return [*sentences, "The p-values were corrected for the scan by the rule of Holm (1979)."]


def _model_sentences(part: str, is_selected_twice: bool) -> list[str]:
    held = f", holding fixed the columns that predict it ({_DOUBLE_SELECTION})"
    return [
        "Each target was modelled once, by a stepwise regression with lines, curves and products, "
        "for its location and, if it is continuous, its scale.",
        f"A {part}'s value is its gain in log likelihood, less the gain that its coefficients "
        "would have by chance (Wilks 1938).",
        "Its p-value is a weighted Bonferroni combination of score tests (Rao 1948) against the "
        "model without it, robust to unequal variances (White 1980) and to autocorrelation "
        f"(Bartlett 1935){held * is_selected_twice}.",
    ]


def _separate_sentences(result: "Result", name: str, part: str) -> list[str]:
    return [
        f"Each {part} was estimated and tested on its own.",
        *estimator_sentences(name, {"networks": False, **result.settings}, {}, has_conditions=True),
    ]

"""The methods of a `Ranking`, an `InformationMatrix` and a `Decomposition`."""

from typing import TYPE_CHECKING

from infoflow._results.methods.of_estimates import MINIMUM_INFORMATION
from infoflow._results.methods.of_estimators import estimator_sentences
from infoflow._results.wording import counted

if TYPE_CHECKING:
    from infoflow._results.decomposition import Decomposition
    from infoflow._results.screened import InformationMatrix, Ranking, Screened

_SCREENING = (
    "Without conditions, the value was the clearly highest of the estimates that suit the pair: "
    "from a correlation of normal scores, from counts on grids less their bias (Vinh et al. 2010), "
    "or from nearest neighbours (Kraskov et al. 2004; Ross 2014).",
    "Its p-value joined G tests on the grids and a test of the correlation by the Cauchy "
    "combination (Liu and Xie 2020), with no resampling.",
)
_MODELLED = (
    "Given conditions or with a vector target, both sides were adjusted by stepwise regressions of "
    "location and scale, and tested by the generalised covariance measure (Shah and Peters 2020); "
    "where every column was discrete, counts were tested by permutation instead.",
    "The value was the information that the test implies or, where p ≤ 0.05, the gain in "
    "cross-fitted log likelihood (Chernozhukov et al. 2018) or the information in the counts.",
)
_CORRECTIONS = {
    "bh": "The false discovery rate was held at {alpha:g} (Benjamini and Hochberg 1995).",
    "holm": "The familywise error rate was held at {alpha:g} (Holm 1979).",
    "none": "P-values were compared with {alpha:g}, with no correction for multiple tests.",
    "bonferroni": "Each step was tested at {alpha:g}, with Bonferroni's correction for its number "
    "of candidates. The values are not corrected for selection.",
}


def ranking_sentences(ranking: "Ranking") -> list[str]:
    columns = counted(len(ranking.variables["columns"]), "column")
    about = f"about {ranking._names('target', None)}{ranking._given(most=None)}"
    rows = f"in {ranking.unit}, from {counted(ranking.n_samples, 'row')}"
    if ranking.settings["method"] != "forward":
        opening = f"We ranked {columns} by their information {about}, {rows}."
        return [opening, *_measuring(ranking, bool(ranking._given())), *_deciding(ranking)]
    sentences = [
        f"We chose {len(ranking.features):,} of {columns} by forward selection on the information "
        f"that each added {about}, {rows}."
    ]
    is_plain = not ranking._given() and len(ranking.variables["target"]) == 1
    if not ranking.settings["is_default"]:
        return [*sentences, *_measuring(ranking, True), *_deciding(ranking)]
    scores = "Given earlier choices, score tests (Rao 1948) picked which candidates to measure."
    return [*sentences, *_SCREENING * is_plain, scores, *_MODELLED, *_deciding(ranking)]


def matrix_sentences(matrix: "InformationMatrix") -> list[str]:
    is_rest = matrix.settings["given_rest"] and len(matrix.nodes) > 2
    given = " given all the others" if is_rest else matrix._given(most=None)
    return [
        f"We estimated the information between each two of {len(matrix.nodes):,} columns{given}, "
        f"in {matrix.unit}, from {counted(matrix.n_samples, 'row')}.",
        *_measuring(matrix, bool(given)),
        *_deciding(matrix),
    ]


def decomposition_sentences(parts: "Decomposition") -> list[str]:
    first, second, target = (parts._names(role, None) for role in ("first", "second", "target"))
    steps = [
        sentence
        for name in parts.estimator.split(", ")
        for sentence in estimator_sentences(name, parts.settings, {}, bool(parts._given()))
    ]
    intervals = "The 95% intervals of differences rest on paired, row-by-row errors."
    return [
        f"We decomposed the information of {first} and of {second} about {target}"
        f"{parts._given(most=None)}, in {parts.unit}, from {counted(parts.n_samples, 'row')}.",
        MINIMUM_INFORMATION,
        *steps,
        intervals if parts.synergy.interval else "No interval is given for the synergy.",
    ]


def _measuring(result: "Screened", has_conditions: bool) -> list[str]:
    if result.settings["is_default"]:
        return list(_SCREENING if result.estimator == "screening" else _MODELLED)
    return [
        *estimator_sentences(result.estimator, result.settings, {}, has_conditions),
        "P-values came from that estimator's default test of independence.",
    ]


def _deciding(result: "Screened") -> list[str]:
    settings = result.settings
    sentences = [_CORRECTIONS[settings["correction"]].format(alpha=settings["alpha"])]
    if settings["serial"]:
        where = " wherever both sides showed it" * (settings["serial"] == "auto")
        sentences.append(f"Tests and intervals allowed for autocorrelation{where}.")
    counts = result._table()["n_samples"]
    if counts and min(counts) < result.n_samples:
        sentences.append(
            "Each value rests on the rows that were complete for it, which were at least "
            f"{min(counts):,}."
        )
    if result.skipped:
        sentences.append(f"We skipped {counted(len(result.skipped), 'column')} as unusable.")
    return sentences

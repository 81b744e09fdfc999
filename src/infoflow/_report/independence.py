"""An `IndependenceResult` in words."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from infoflow._report.pictures import draw_picture
from infoflow._report.section import Picture, Section, Table, amount, chance, counted
from infoflow._results import IndependenceResult

_LEVEL = 0.05


def independence_section(test: IndependenceResult) -> Section:
    verdict = "rejected" if test.pvalue <= _LEVEL else "not rejected"
    return Section(
        subject="Independence test",
        answer=f"Independence is {verdict} at the {_LEVEL:.0%} level (p-value {chance(test.pvalue)}).",
        notes=_notes(test),
        tables=[Table("Figures", ("Figure", "Value"), _figures(test))],
        pictures=_null_picture(test),
    )


def _notes(test: IndependenceResult) -> list[str]:
    notes = [
        "The p-value is the chance of at least this much evidence, were X and Y independent "
        "once any conditions are known."
    ]
    if test.pvalue > _LEVEL:
        notes.append("A large one does not prove independence: a weak link may need more rows.")
    if test.null_distribution is not None:
        count = len(test.null_distribution)
        if np.isclose(test.pvalue * (count + 1), 1):
            notes.append(f"This is the least p-value that {counted(count, 'resample')} can give.")
    if test.components:
        notes.append("The p-values of its parts are not corrected for one another.")
    return notes


def _figures(test: IndependenceResult) -> list[tuple[str, str]]:
    return [
        ("p-value", chance(test.pvalue)),
        ("Statistic", f"{amount(test.statistic)} {test.unit}"),
        ("Null distribution", test.null),
        *((f"p-value of part: {name}", chance(pvalue)) for name, pvalue in test.components.items()),
    ]


def _null_picture(test: IndependenceResult) -> list[Picture]:
    if test.null_distribution is None or not np.isfinite(test.null_distribution).any():
        return []
    return [draw_picture("The statistic against its resamples", partial(_draw_null, test), 2.6)]


def _draw_null(test: IndependenceResult, ax: Axes) -> None:
    resampled = np.asarray(test.null_distribution)
    resampled = resampled[np.isfinite(resampled)]
    ends = [value for value in (*resampled, test.statistic) if np.isfinite(value)]
    margin = 1e-9 * max(1, abs(ends[0]))  # equal statistics still need bins of some width
    edges = np.linspace(min(ends) - margin, max(ends) + margin, 61)
    ax.hist(resampled, edges.tolist(), label="under independence")
    ax.axvline(test.statistic, color="C3", label="observed")
    ax.set(xlabel=f"Statistic ({test.unit})", ylabel="Resamples")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)

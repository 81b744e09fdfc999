"""A `Comparison` in words."""

from infoflow._report.pictures import plot_pictures
from infoflow._report.section import MISSING, ReportTable, Section, amount, chance, span
from infoflow._results import Comparison

_MOST_LISTED = 1000
_HEADER = ("Part", "First", "Second", "Difference", "95% interval", "p-value", "Adjusted p")


def comparison_section(comparison: Comparison) -> Section:
    order = comparison._clearest_first()
    amounts = comparison.firsts, comparison.seconds, comparison.differences
    chances = comparison.pvalues, comparison.adjusted_pvalues
    rows = [
        (
            comparison._label(i),
            *(amount(own[i]) for own in amounts),
            span(comparison.lows[i], comparison.highs[i]),
            *(chance(own[i]) if own[i] >= 0 else MISSING for own in chances),
        )
        for i in order[:_MOST_LISTED]
    ]
    caption = f"Differences in {comparison.unit}, the clearest first"
    if len(order) > _MOST_LISTED:
        caption += f"; {len(order) - _MOST_LISTED:,} more are left out"
    label, _, _, difference, interval, *_ = rows[0]
    return Section(
        subject="Comparison",
        answer=f"{comparison._summary}; the clearest is {label}, with {difference} "
        f"{comparison.unit} ({interval}).",
        notes=[
            "Each difference is the first result's value less the second's.",
            "One that is not significant may still be as large as its interval allows.",
        ],
        tables=[ReportTable(caption, _HEADER, rows)],
        pictures=plot_pictures(comparison, {"differences": "The differences, with intervals"}),
    )

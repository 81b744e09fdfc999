"""An `IndependenceResult` in words."""

import math

from infoflow._report.pictures import plot_pictures
from infoflow._report.section import ReportTable, Section, amount, chance, counted
from infoflow._results import IndependenceResult

_LEVEL = 0.05
_NULL_PICTURE = {"null": "The statistic against its resamples"}
_PICTURES = _NULL_PICTURE | {"components": "The evidence for each kind of dependence"}


def independence_section(test: IndependenceResult) -> Section:
    outcome = f"{'rejected' if test.pvalue <= _LEVEL else 'not rejected'} at the {_LEVEL:.0%} level"
    threshold = test.settings.get("threshold")
    null = f"Information of at most {threshold:g} nats" if threshold else "Independence"
    if test.variables:
        null += f" {'between' if threshold else 'of'} {test._question()}"
    return Section(
        subject="Threshold test" if threshold else "Independence test",
        answer=f"{null} is {outcome} (p-value {chance(test.pvalue)}).",
        notes=_notes(test),
        tables=[ReportTable("Figures", ("Figure", "Value"), _figures(test))],
        pictures=plot_pictures(test, _PICTURES if test.components else _NULL_PICTURE),
    )


def _notes(test: IndependenceResult) -> list[str]:
    null = "X and Y independent"
    if "threshold" in test.settings:
        null = "the information between X and Y no more than the threshold"
    notes = [
        f"The p-value is the chance of at least this much evidence, were {null} once any "
        "conditions are known."
    ]
    if test.pvalue > _LEVEL:
        notes.append("A large one does not prove that: a weak link may need more rows.")
    if test.null_distribution is not None:
        count = len(test.null_distribution)
        if math.isclose(test.pvalue * (count + 1), 1):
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

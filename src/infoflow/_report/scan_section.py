"""A `LagScan` in words."""

from infoflow._report.pictures import plot_pictures
from infoflow._report.scales import as_correlation
from infoflow._report.section import ReportTable, Section, amount, chance, span
from infoflow._results import LagScan


def scan_section(scan: LagScan) -> Section:
    source, target = (", ".join(scan.variables.get(role, [role])) for role in ("source", "target"))
    evidence = f"p-value {chance(scan.pvalue)}, corrected for the scan"
    answer = (
        f"No lag from {scan.lags[0]} to {scan.lags[-1]} links {source} to {target} ({evidence})."
    )
    if scan.pvalue <= 0.05:
        answer = (
            f"{source} tells most about {target} at lag {scan.best_lag}: "
            f"{amount(scan.values.max())} {scan.unit} per step ({evidence})."
        )
    intervals = map(span, scan.lows, scan.highs)
    figures = scan.lags, scan.values, intervals, scan.stderrs, scan.pvalues, scan.adjusted_pvalues
    rows = [
        (str(lag), amount(value), interval, amount(error), chance(pvalue), chance(adjusted))
        for lag, value, interval, error, pvalue, adjusted in zip(*figures, strict=True)
    ]
    header = ("Lag", "Value", "95% interval", "Standard error", "p-value", "Adjusted p")
    return Section(
        subject="Lag scan",
        answer=answer,
        scale=as_correlation(scan.values.max(), scan.unit) if scan.pvalue <= 0.05 else "",
        notes=[
            "Each value is what that one step of the source tells about the target, beyond the "
            "target's own past and any conditions.",
            "A source that changes slowly spreads its peak over the lags beside it.",
        ],
        tables=[ReportTable(f"Lags, in {scan.unit} per step", header, rows)],
        pictures=plot_pictures(scan, {"scan": "The value at each lag"}),
    )

"""A lag scan as values against lags."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from infoflow._plot.names import short_names
from infoflow._plot.style import add_title
from infoflow._results import LagScan


def draw_scan(scan: LagScan, ax: Axes) -> None:
    lags, values, reach = scan.lags, scan.values, 2 * scan.stderrs
    ax.axhline(0, color="0.6", linewidth=0.8)
    if np.isfinite(reach).any():
        ax.fill_between(lags, values - reach, values + reach, alpha=0.2, lw=0, label="± 2 errors")
    ax.plot(lags, values, "o-", color="C0", markerfacecolor="white", markersize=4)
    if (is_clear := scan.adjusted_pvalues <= 0.05).any():
        ax.plot(lags[is_clear], values[is_clear], "o", color="C0", label="corrected p ≤ 0.05")
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Lag (steps)", ylabel=f"Information ({scan.unit} per step)")
    ax.spines[["right", "top"]].set_visible(False)
    ends = [", ".join(scan.variables.get(role, [role])) for role in ("source", "target")]
    found = f"peak at lag {scan.best_lag}" if is_clear.any() else "no significant lag"
    add_title(ax, f"{' → '.join(short_names(ends))}: {found}")

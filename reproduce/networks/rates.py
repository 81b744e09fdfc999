"""How fast an error falls with n."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes


def draw_rate(ax: Axes, name: str, sizes: Sequence[int], errors: Sequence[float]) -> float:
    """Draw the errors on logarithmic axes, and return the slope of the best line there."""
    slope = float(np.polyfit(np.log(sizes), np.log(errors), 1)[0])
    ax.loglog(sizes, errors, marker="o", markersize=4, label=f"{name}: slope {slope:.2f}")
    return slope


def draw_square_root_rate(ax: Axes, sizes: Sequence[int], first: float) -> None:
    ax.loglog(sizes, first * np.sqrt(sizes[0] / np.array(sizes)), "k:", label="slope −0.5")
    ax.set_xlabel("Rows n")
    ax.legend(fontsize="small")

"""The layout that every figure shares."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure


def panels(
    columns: int = 1,
    rows: int = 1,
    *,
    width: float = 5.4,
    height: float = 4.2,
    sharey: bool = False,
) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, sharey=sharey).flat)

"""Plots as images inside the page. They are PNG, so no name in them can be read as markup."""

import base64
import io
import warnings
from collections.abc import Callable, Mapping
from functools import partial

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from infoflow._errors import InputError
from infoflow._plot import plot
from infoflow._report.section import Picture
from infoflow._results import Result

_DOTS_PER_INCH, _HEIGHT = 140, 4.2


def plot_pictures(
    result: Result, descriptions: Mapping[str, str], height: float = _HEIGHT
) -> list[Picture]:
    """One for each kind of plot in `descriptions` that this result has the figures for."""
    pictures = []
    for kind, description in descriptions.items():
        try:
            pictures.append(draw_picture(description, partial(_plot_on, result, kind), height))
        except InputError:
            continue
    return pictures


def draw_picture(
    description: str, draw: Callable[[Axes], None], height: float = _HEIGHT
) -> Picture:
    """Without pyplot, so that no window opens and the user's figures are left alone."""
    image = io.BytesIO()
    with matplotlib.style.context("default"), warnings.catch_warnings():
        # The tables beside a picture spell out any name that it has no glyphs or room for.
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        figure = Figure(figsize=(6.4, height), layout="constrained")
        draw(figure.subplots())
        figure.savefig(image, format="png", dpi=_DOTS_PER_INCH, metadata={"Software": None})
    return Picture(description, base64.b64encode(image.getvalue()).decode())


def _plot_on(result: Result, kind: str, ax: Axes) -> None:
    plot(result, kind=kind, ax=ax)

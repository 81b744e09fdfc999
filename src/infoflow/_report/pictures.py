"""Plots as SVG images inside the page.

The reader's browser sets their text, in any script that it has a font for. Matplotlib escapes that
text, and a browser runs and fetches nothing for an SVG in an <img>.
"""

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

_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "infoflow", "font.size": 11, "axes.titlesize": 12}
_WIDTH, _HEIGHT = 6.4, 4.2


def plot_pictures(
    result: Result, descriptions: Mapping[str, str], height: float = _HEIGHT, width: float = _WIDTH
) -> list[Picture]:
    """One for each kind of plot in `descriptions` that this result has the figures for."""
    pictures = []
    for kind, description in descriptions.items():
        try:
            pictures.append(
                draw_picture(description, partial(_plot_on, result, kind), height, width)
            )
        except InputError:
            continue
    return pictures


def draw_picture(
    description: str, draw: Callable[[Axes], None], height: float = _HEIGHT, width: float = _WIDTH
) -> Picture:
    """Without pyplot, so that no window opens and the user's figures are left alone."""
    image = io.StringIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser has the glyphs, and the tables spell out any name that there is no room for.
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        figure = Figure(figsize=(width, height), layout="constrained")
        draw(figure.subplots())
        # The layout makes no room for the ends of a long title, so the image is fitted to its ink.
        metadata = {"Date": None, "Creator": None}
        figure.savefig(image, format="svg", bbox_inches="tight", metadata=metadata)
    encoded = base64.b64encode(image.getvalue().encode()).decode()
    return Picture(description, encoded, is_wide=width > 1.2 * _WIDTH)


def _plot_on(result: Result, kind: str, ax: Axes) -> None:
    plot(result, kind=kind, ax=ax)

"""What every picture shares."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unicodedata import east_asian_width

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from infoflow._errors import InputError
from infoflow._plot.names import LONGEST_NAME, short_names

AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
_MOST_IN_A_COLUMN = 16
_LETTERS_ACROSS = 70


@contextmanager
def canvas(ax: Any, size: tuple[float, float] | None = None) -> Iterator[Axes]:
    """The user's axes, or new ones that are closed again if drawing fails."""
    if ax is not None:
        if not isinstance(ax, Axes):
            raise InputError(f"ax must be one Matplotlib Axes, not {type(ax).__name__}")
        yield ax
        return
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=size or (7.2, 4.4), layout="constrained")
    try:
        yield axes
    except BaseException:
        pyplot.close(figure)
        raise


def colours(count: int) -> list[Any]:
    if count <= 10:
        return [matplotlib.colormaps["tab10"](place) for place in range(count)]
    return [matplotlib.colormaps["turbo"](place / (count - 1)) for place in range(count)]


def add_title(ax: Axes, text: str) -> None:
    ax.set_title(wrapped(text, 52), parse_math=False, usetex=False)


def wrapped(text: str, width: int) -> str:
    """Letters of East Asian scripts take about twice the room."""
    lines = []
    for line in text.split("\n"):
        room = sum(1 + (east_asian_width(letter) in "WF") for letter in line)
        lines += textwrap.wrap(line, max(width * len(line) // max(room, 1), 1))
    return "\n".join(lines)


def add_legend(
    ax: Axes, entries: Sequence[tuple[Artist, str]], title: str | None = None, below: bool = True
) -> None:
    """Outside the data. Names are shown as typed, with any "$" or leading underscore."""
    names = short_names([name for _, name in entries], LONGEST_NAME * (2 if below else 1))
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1)}
    n_columns = 1 + (len(entries) - 1) // _MOST_IN_A_COLUMN
    if below:
        under = ax.transAxes + ScaledTranslation(0, -0.5, ax.figure.dpi_scale_trans)  # in inches
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": under}
        n_columns = min(len(entries), max(1, _LETTERS_ACROSS // (8 + max(map(len, names)))))
    handles = [handle for handle, _ in entries]
    legend = ax.legend(
        handles, ["-"] * len(entries), title=title, ncols=n_columns, frameon=False, **place
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False, usetex=False)

"""Users' names may hold letters that Matplotlib's default font lacks, such as Chinese."""

from functools import cache

from matplotlib.axes import Axes
from matplotlib.font_manager import findfont, fontManager, get_font
from matplotlib.text import Text

from infoflow._results.wording import printable


def make_legible(ax: Axes) -> None:
    """Spell out control characters, and add installed fonts for the letters that need them."""
    for axis in (ax.xaxis, ax.yaxis):
        labels = [label.get_text() for label in axis.get_ticklabels()]
        if (spelled := list(map(printable, labels))) != labels:
            axis.set_ticklabels(spelled)
    for text in ax.findobj(Text):
        text.set_text(printable(text.get_text()))
        if text.get_text().isascii():
            continue
        letters = _letters_of(findfont(text.get_fontproperties()))
        families = {_family_with(code) for code in set(map(ord, text.get_text())) - letters}
        text.set_fontfamily([*text.get_fontfamily(), *sorted(filter(None, families))])


@cache
def _letters_of(path: str) -> frozenset[int]:
    try:
        return frozenset(get_font(path).get_charmap()) | {ord("\n")}
    except (OSError, RuntimeError):  # Matplotlib's list of fonts outlives their files
        return frozenset()


@cache
def _family_with(code: int) -> str | None:
    # A "last resort" font has only a box for each letter.
    plain = (font for font in fontManager.ttflist if font.style == "normal" and font.weight == 400)
    fonts = (font for font in plain if "lastresort" not in font.name.lower().replace(" ", ""))
    in_order = sorted(fonts, key=lambda font: ("Sans" not in font.name, font.name))
    return next((font.name for font in in_order if code in _letters_of(font.fname)), None)

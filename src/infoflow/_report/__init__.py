"""One offline HTML page for any mix of results. Jinja2 and Matplotlib load on the first call."""

from infoflow._report.writing import DEFAULT_TITLE, report

__all__ = ["DEFAULT_TITLE", "report"]

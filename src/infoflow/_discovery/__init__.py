"""A directed graph over a table's columns, or over series and their links within a step."""

from infoflow._discovery.search import discover

__all__ = ["discover"]

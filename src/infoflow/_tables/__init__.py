"""Table files, read into typed columns. Importing this package loads Polars."""

from infoflow._tables.opening import open_source
from infoflow._tables.source import Form, Source, Values

__all__ = ["Form", "Source", "Values", "open_source"]

"""Resampling schemes, as row indices only."""

from infoflow._resampling.isolated import isolate_and_pair, isolated_knn

__all__ = ["isolate_and_pair", "isolated_knn"]

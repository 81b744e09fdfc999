"""Pictures of results. Matplotlib loads on the first call."""

from infoflow._plot.dispatch import plot

__all__ = ["plot"]

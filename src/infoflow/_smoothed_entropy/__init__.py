"""The entropy of a sample smoothed with Gaussian noise."""

from infoflow._smoothed_entropy.mixture_entropy import in_widths, smoothed_entropy

__all__ = ["in_widths", "smoothed_entropy"]

"""Sums over the components of a Gaussian mixture, with no matrix of all pairs."""

from infoflow._kernels.mixture.clouds import cloud_log_ratios
from infoflow._kernels.mixture.density import ERROR_BOUND, LogSums, Mixture

__all__ = ["ERROR_BOUND", "LogSums", "Mixture", "cloud_log_ratios"]

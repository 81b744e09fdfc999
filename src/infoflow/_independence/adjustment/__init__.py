"""Taking out of X and Y what the conditions say about them. Arrays hold one feature per row."""

from infoflow._independence.adjustment.residuals import Adjustment, Residual, adjust

__all__ = ["Adjustment", "Residual", "adjust"]

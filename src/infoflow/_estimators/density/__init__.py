"""Information as the gain in held-out likelihood that knowing the other side brings."""

from infoflow._estimators.density.estimator import Density, information_about_y

__all__ = ["Density", "information_about_y"]

"""General estimators of differential entropy, which see noisy rows and are not told the noise."""

import math

import numpy as np
from scipy.spatial import KDTree
from scipy.special import digamma, gammaln
from scipy.stats import gaussian_kde


def neighbour_entropy(rows: np.ndarray) -> float:
    """Kozachenko and Leonenko's estimate, from each row's nearest neighbour."""
    n, dim = rows.shape
    distances = KDTree(rows).query(rows, k=2)[0][:, 1]
    log_ball = dim / 2 * math.log(math.pi) - gammaln(dim / 2 + 1)
    return float(digamma(n) - digamma(1) + log_ball + dim * np.log(distances).mean())


def kernel_entropy(rows: np.ndarray) -> float:
    """A Gaussian kernel density with Scott's width, fitted to one half and scored on the other."""
    fitted, scored = np.array_split(rows, 2)
    return float(-gaussian_kde(fitted.T).logpdf(scored.T).mean())

"""Laws whose entropies, and pairs of laws whose divergences, have closed forms."""

import numpy as np
from scipy import stats
from scipy.special import digamma, gammaln


def correlated(dim, rho):
    return rho ** np.abs(np.subtract.outer(np.arange(dim), np.arange(dim)))


def normal(mean, covariance):
    return stats.multivariate_normal(np.broadcast_to(mean, len(covariance)), covariance)


def draw(law, dim=None):
    """A function of (n, rng). With `dim`, that many independent columns."""
    return lambda n, rng: law.rvs(size=n if dim is None else (n, dim), random_state=rng)


def known(law, dim=None):
    return draw(law, dim), float(law.entropy()) * (dim or 1)


def banana(n, rng):
    x, noise = rng.normal(size=(2, n))
    return np.c_[x, x**2 + 0.5 * noise]


def clusters(n, rng):
    return rng.normal(size=(n, 2)) + 12 * rng.integers(4, size=(n, 1))


def dirichlet(alpha):
    return lambda n, rng: rng.dirichlet(alpha, n)[:, 1:]


ZIPF = stats.zipfian(1.1, 200)
ENTROPIES = {
    "normal, 1": known(stats.norm(3, 20)),
    "uniform, 1": known(stats.uniform()),
    "Cauchy, 1": known(stats.cauchy()),
    "Zipf labels, 1": (lambda n, rng: draw(ZIPF)(n, rng).astype(str), float(ZIPF.entropy())),
    "banana, 2": (banana, 2 * stats.norm.entropy() + np.log(0.5)),
    "four clusters, 2": (clusters, 2 * stats.norm.entropy() + np.log(4)),
    "Dirichlet, 3": (dirichlet([2, 3, 4, 5]), stats.dirichlet([2, 3, 4, 5]).entropy()),
    "lognormal, 4": (
        lambda n, rng: np.exp(draw(normal(0, correlated(4, 0.6)))(n, rng)),
        normal(0, correlated(4, 0.6)).entropy(),
    ),
    "Student, 5": known(stats.multivariate_t(shape=correlated(5, 0.5), df=4)),
    "exponential, 5": known(stats.expon(), 5),
    "cube, 10": known(stats.uniform(), 10),
    "normal, 10": known(normal(0, correlated(10, 0.7))),
}


def normals(p, q):
    precision, shift = np.linalg.inv(q.cov), p.mean - q.mean
    ratio = precision @ p.cov
    twice = np.trace(ratio) - len(ratio) - np.linalg.slogdet(ratio)[1] + shift @ precision @ shift
    return draw(p), draw(q), twice / 2


def dirichlets(a, b):
    a, b = np.array(a), np.array(b)
    truth = gammaln(a.sum()) - gammaln(b.sum()) + np.sum(gammaln(b) - gammaln(a))
    return dirichlet(a), dirichlet(b), truth + (a - b) @ (digamma(a) - digamma(a.sum()))


def labels(p, q):
    names = np.arange(len(p)).astype(str)
    samplers = (lambda n, rng, own=own: rng.choice(names, n, p=own) for own in (p, q))
    return *samplers, stats.entropy(p, q)


DIVERGENCES = {
    "shift, 1": normals(normal(0, np.eye(1)), normal(1, np.eye(1))),
    "scale, 1": normals(normal(0, np.eye(1)), normal(0, 4 * np.eye(1))),
    "uniform in uniform, 1": (draw(stats.uniform()), draw(stats.uniform(0, 2)), np.log(2)),
    "Cauchy, 1": (draw(stats.cauchy()), draw(stats.cauchy(2)), np.log(2)),
    "labels, 1": labels(np.arange(1, 21) / 210, np.arange(20, 0, -1) / 210),
    "correlation, 2": normals(normal(0, correlated(2, 0.8)), normal(0, np.eye(2))),
    "exponential, 3": (draw(stats.expon(), 3), draw(stats.expon(0, 2), 3), 3 * np.log(2) - 1.5),
    "Dirichlet, 3": dirichlets([4, 3, 4, 5], [2, 3, 2, 2]),
    "Laplace, 5": (
        draw(stats.laplace(), 5),
        draw(stats.laplace(0.5), 5),
        5 * (0.5 + np.exp(-0.5) - 1),
    ),
    "same, 5": normals(normal(0, correlated(5, 0.5)), normal(0, correlated(5, 0.5))),
    "shift, 10": normals(normal(0, np.eye(10)), normal(0.5, np.eye(10))),
    "covariance, 10": normals(normal(0, correlated(10, 0.5)), normal(0, np.eye(10))),
}

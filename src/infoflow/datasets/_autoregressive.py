"""Networks of series that drive each other along a known graph."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_discrete_lyapunov

from infoflow._errors import InputError, require_choice, require_count
from infoflow._runtime import Seed, resolve_seed

_BURN_IN = 500
_LARGEST_ROOT = 0.9
# What a source adds to its target, given the target's last value. All are bounded, so that no
# loop can blow up, and the last three are uncorrelated with the source.
_RESPONSES: tuple[Callable[[np.ndarray, np.ndarray], np.ndarray], ...] = (
    lambda source, own: 1.5 * np.tanh(source),
    lambda source, own: 1.5 * np.sin(1.5 * source),
    lambda source, own: 3 * np.exp(-(source**2)) - 1.5,
    lambda source, own: 1.5 * np.minimum(np.abs(source), 3) - 1.5,
    lambda source, own: 2.5 * np.tanh(source) * np.tanh(own),
)


@dataclass(frozen=True, eq=False)
class GraphTask:
    """Series and the graph that made them.

    Attributes:
        data: One row per step and one column per series.
        adjacency: Whether there is a link, indexed [source, target].
        coefficients: Indexed [lag − 1, source, target]; the diagonal is each series' own memory.
        rates: Each link's transfer entropy in nats, given the other series and with the network's
            `lags`, indexed [source, target]. None for a nonlinear network.
    """

    data: np.ndarray
    adjacency: np.ndarray
    coefficients: np.ndarray
    rates: np.ndarray | None


def autoregressive_network(
    n: int,
    *,
    n_series: int = 5,
    lags: int = 2,
    n_links: int | None = None,
    nonlinear: bool = False,
    rng: Seed = None,
) -> GraphTask:
    """A stationary network with random links, each at one lag, and standard normal noise.

    Args:
        n: Steps.
        n_series: Series. Each also depends on its own last value.
        lags: The longest delay that a link may have.
        n_links: Links; by default as many as there are series. They may form loops.
        nonlinear: Pass each source through a saturation, a wave, a bump, a fold, or a product
            with the target's last value.
        rng: A seed or a NumPy Generator. One seed gives the same graph for every `n`.

    Returns:
        A `GraphTask` with the series and their true links.

    Example:
        >>> network = autoregressive_network(100, n_series=4, n_links=3, rng=0)
        >>> network.data.shape, int(network.adjacency.sum()), int((network.rates > 0).sum())
        ((100, 4), 3, 3)
    """
    require_count("n", n)
    require_count("n_series", n_series, 2)
    require_count("lags", lags)
    require_choice("nonlinear", nonlinear, (True, False))
    n_links = n_series if n_links is None else n_links
    require_count("n_links", n_links, 0)
    if n_links > (most := n_series * (n_series - 1)):
        raise InputError(f"n_links is {n_links}, but {n_series} series have room for {most}")

    generator = np.random.default_rng(resolve_seed(rng))
    coefficients = _draw_coefficients(n_series, lags, n_links, generator)
    adjacency = coefficients.any(axis=0) & ~np.eye(n_series, dtype=bool)
    if nonlinear:
        step = _nonlinear_step(coefficients, generator)
    else:
        coefficients = _stabilised(coefficients)
        step = _linear_step(coefficients)
    data = generator.normal(size=(lags + _BURN_IN + n, n_series))
    for now in range(lags, len(data)):
        data[now] += step(data[now - lags : now][::-1])
    return GraphTask(
        data[-n:], adjacency, coefficients, None if nonlinear else _rates(coefficients)
    )


def _draw_coefficients(
    n_series: int, lags: int, n_links: int, rng: np.random.Generator
) -> np.ndarray:
    coefficients = np.zeros((lags, n_series, n_series))
    coefficients[0] = np.diag(rng.uniform(0.2, 0.6, n_series))
    sources, targets = rng.permutation(np.argwhere(~np.eye(n_series, dtype=bool)))[:n_links].T
    strengths = rng.uniform(0.25, 0.5, n_links) * rng.choice([-1, 1], n_links)
    coefficients[rng.integers(lags, size=n_links), sources, targets] = strengths
    return coefficients


def _linear_step(coefficients: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    weights = np.concatenate(coefficients)
    return lambda past: past.ravel() @ weights


def _nonlinear_step(
    coefficients: np.ndarray, rng: np.random.Generator
) -> Callable[[np.ndarray], np.ndarray]:
    memory = np.diag(coefficients[0])
    delays, sources, targets = np.nonzero(coefficients * (1 - np.eye(len(memory))))
    strengths = coefficients[delays, sources, targets]
    shapes = rng.permutation(len(sources)) % len(_RESPONSES)

    def step(past: np.ndarray) -> np.ndarray:
        responses = [shape(past[delays, sources], past[0, targets]) for shape in _RESPONSES]
        inputs = strengths * np.choose(shapes, responses)
        return memory * past[0] + np.bincount(targets, inputs, len(memory))

    return step


def _companion(coefficients: np.ndarray) -> np.ndarray:
    """The matrix that moves the last `lags` steps, newest first, on by one."""
    lags, n_series, _ = coefficients.shape
    companion = np.eye(lags * n_series, k=-n_series)
    companion[:n_series] = np.concatenate(coefficients).T
    return companion


def _stabilised(coefficients: np.ndarray) -> np.ndarray:
    """Scaling lag l by cˡ scales every root by c."""
    root = np.abs(np.linalg.eigvals(_companion(coefficients))).max()
    shrink = min(1.0, _LARGEST_ROOT / root)
    return coefficients * shrink ** np.arange(1, len(coefficients) + 1)[:, None, None]


def _rates(coefficients: np.ndarray) -> np.ndarray:
    """Hiding a source adds to the unit noise that part of its effect which the rest cannot tell."""
    lags, n_series, _ = coefficients.shape
    noise = np.diag(np.arange(lags * n_series) < n_series).astype(float)
    precision = np.linalg.inv(solve_discrete_lyapunov(_companion(coefficients), noise))
    rates = np.empty((n_series, n_series))
    for source in range(n_series):
        unknown = np.linalg.inv(precision[source::n_series, source::n_series])
        effects = coefficients[:, source]
        rates[source] = np.log1p(np.sum(effects * (unknown @ effects), axis=0)) / 2
    np.fill_diagonal(rates, 0)
    return rates

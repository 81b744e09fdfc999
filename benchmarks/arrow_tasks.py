"""Random graphs with known arrows, for `arrows.py`. Each gives data and truth[source, target]."""

import numpy as np

_CURVES = (
    lambda v: v,
    lambda v: 1.5 * np.tanh(1.5 * v),
    lambda v: 1.6 * np.abs(v) - 1.3,
    lambda v: 1.4 * np.sin(1.5 * v),
    lambda v: 3 * np.exp(-(v**2)) - 1.7,
)
_RESCALINGS = (lambda v: v, lambda v: np.exp(v / 1.5), np.sinh, np.arcsinh)


def _links(rng, n_nodes, n_links):
    dag = np.zeros((n_nodes, n_nodes), dtype=bool)
    pairs = np.transpose(np.triu_indices(n_nodes, 1))
    dag[tuple(rng.permutation(pairs)[:n_links].T)] = True
    return dag


def _weight(rng, low, high):
    return rng.choice([-1, 1]) * rng.uniform(low, high)


def awkward_table(seed, n_rows=1000, n_nodes=8, n_links=9):
    """Noise that multiplies or enters inside the curve, mixed kinds, and rescaled columns."""
    rng = np.random.default_rng(seed)
    dag, acting, data = _links(rng, n_nodes, n_links), [], {}
    for node in range(n_nodes):
        parents = np.flatnonzero(dag[:, node])
        terms = [_weight(rng, 0.6, 1.2) * _CURVES[rng.integers(4)](acting[i]) for i in parents]
        signal = sum(terms, np.zeros(n_rows))
        noise = (rng.normal, rng.logistic, lambda size: rng.uniform(-2, 2, size))[rng.integers(3)]
        noise = noise(size=n_rows)
        noise /= noise.std()
        value = (
            signal + 0.7 * noise * np.exp(0.7 * np.tanh(signal)),
            (2.5 + np.tanh(signal) * 1.5) * np.exp(0.3 * noise),
            np.tanh((signal + 0.7 * noise) / 2) + 0.1 * rng.normal(size=n_rows),
        )[rng.integers(3)]
        value = (value - value.mean()) / value.std()
        kind = rng.choice(["number", "flag", "category", "count"], p=[0.61, 0.13, 0.13, 0.13])
        if kind == "number":
            shown = _RESCALINGS[rng.integers(4)](value)
        elif kind == "count":
            shown = value = rng.poisson(np.exp(1 + 0.7 * value.clip(-3, 3)))
        else:
            value = np.digitize(value, np.quantile(value, [0.5] if kind == "flag" else [0.3, 0.65]))
            shown = rng.permutation(["a", "b", "c"])[value]
        acting.append((value - value.mean()) / value.std())
        data[node] = shown
    order = rng.permutation(n_nodes)
    return {f"v{i}": data[node] for i, node in enumerate(order)}, dag[np.ix_(order, order)]


def network(seed, curved, n_rows=1000, n_nodes=6, n_same_step=4, n_lagged=5, lags=2):
    """Series with memory of their own, lagged links, and links within a step."""
    rng = np.random.default_rng(seed)
    while True:
        links = [(i, j, 0) for i, j in np.argwhere(_links(rng, n_nodes, n_same_step))]
        pairs = rng.permutation(np.argwhere(~np.eye(n_nodes, dtype=bool)))[:n_lagged]
        links += [(i, j, rng.integers(1, lags + 1)) for i, j in pairs]
        effects = [(_weight(rng, 0.25, 0.6), _CURVES[rng.integers(5) * curved]) for _ in links]
        memory, values = rng.uniform(0.2, 0.7, n_nodes), rng.normal(size=(n_rows + 100, n_nodes))
        for t in range(lags, len(values)):
            values[t] += memory * values[t - 1]
            for (i, j, lag), (weight, curve) in sorted(
                zip(links, effects, strict=True), key=lambda own: own[0][1]
            ):
                values[t, j] += weight * curve(np.clip(values[t - lag, i], -100, 100))
        if np.abs(values).max() < 30:  # or it is not stationary
            break
    truth, order = np.zeros((n_nodes, n_nodes), dtype=bool), rng.permutation(n_nodes)
    truth[tuple(np.transpose(links)[:2])] = True
    return values[100:, order], truth[np.ix_(order, order)]

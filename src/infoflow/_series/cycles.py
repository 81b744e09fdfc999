"""The period of a cycle, found as a line in a periodogram."""

import numpy as np
from scipy import fft

_FEWEST_STEPS, _MOST_STEPS = 36, 2**20
_FEWEST_CYCLES = 3
_PADDING = 2  # frequencies tried for each independent one
_NEIGHBOURS = np.r_[-17:-1, 2:18]  # the independent frequencies that show the noise around one
# White noise exceeds this many times its neighbours' median about once in 3,000 frequencies.
_LEAST_RATIO = 15
_MOST_PEAKS = 12
# An outside cycle keeps its phase, so its line stands over even the nearest frequencies. A system's
# own rhythm drifts, the more slowly the less noise it has.
_NEAREST = np.r_[-4:0, 1:5]
_LEAST_SHARPNESS, _LEAST_SHARPNESS_IF_SMOOTH = 12, 60
_YEARS = (365.25, 365.25 / 7, 365.25 * 24)  # in days, weeks and hours
# In units of the noise's power: what a rounder period may lose, about the 1% point of chance.
_ROUNDING_LOSS = 3.3
_MOST_HARMONICS = 4


def strongest_period(
    values: np.ndarray, time: np.ndarray, pieces: np.ndarray, is_smooth: bool
) -> float | None:
    """Of the line that stands highest over the frequencies around it, unless none does clearly.

    `values` are centred. Each of the `pieces`, numbered from 0, may have a phase of its own.
    """
    time = time - time.min()
    span, n_pieces = int(time.max()) + 1, int(pieces.max()) + 1
    if span < _FEWEST_STEPS or span * n_pieces > max(_MOST_STEPS, 4 * len(time)):
        return None
    sums = np.bincount(pieces * span + time, values, n_pieces * span).reshape(n_pieces, span)
    size = fft.next_fast_len(_PADDING * span, real=True)
    power = np.square(np.abs(fft.rfft(sums, size))).sum(axis=0)
    # Whitened as an autoregression of order 1, or any slow series would show a line.
    slope = np.vdot(sums[:, 1:], sums[:, :-1]) / (np.vdot(sums, sums) + 1e-300)
    white = power * (1 + slope**2 - 2 * slope * np.cos(2 * np.pi * np.arange(len(power)) / size))
    mirrored = np.r_[power, power[-2]]
    peaks = np.arange(int(_FEWEST_CYCLES * size / span), len(power))
    peaks = peaks[(power[peaks] > power[peaks - 1]) & (power[peaks] >= mirrored[peaks + 1])]
    peaks = np.union1d(*(peaks[np.argsort(own[peaks])[-_MOST_PEAKS:]] for own in (power, white)))
    around = (peaks[:, None] + _PADDING * _NEIGHBOURS) % size
    ratios = white[peaks] / (np.median(white[np.minimum(around, size - around)], axis=1) + 1e-300)
    if not np.any(ratios > _LEAST_RATIO):
        return None
    best = np.argmax(power[peaks] * (ratios > _LEAST_RATIO))
    period = _refined(sums, peaks[best] / size, 1 / size, power[peaks[best]] / ratios[best])
    angles = np.outer(np.arange(span), 1 / period + np.r_[0, _NEAREST] / span)
    line, *nearest = np.square(np.abs(sums @ np.exp(2j * np.pi * angles))).sum(axis=0)
    least = _LEAST_SHARPNESS_IF_SMOOTH if is_smooth else _LEAST_SHARPNESS
    return period if line > least * np.median(nearest) else None


def _refined(sums: np.ndarray, frequency: float, reach: float, noise: float) -> float:
    """By least squares, and then as a year or with as few decimals as fit about as well."""
    from scipy.optimize import minimize_scalar  # slow to load

    steps = np.flatnonzero(sums.any(axis=0))
    sums = sums[:, steps]

    def loss(candidate: float) -> float:
        orders = np.arange(1, np.clip(int(0.5 / frequency), 1, _MOST_HARMONICS) + 1)
        angles = 2 * np.pi * candidate * np.outer(orders, steps)
        waves = np.vstack([np.cos(angles), np.sin(angles), np.ones(len(steps))])
        products = waves @ sums.T
        gram = waves @ waves.T + 1e-6 * np.eye(len(waves))
        return -float(np.vdot(products, np.linalg.solve(gram, products))) * len(steps) / 2

    bounds = frequency - reach / 2, min(frequency + reach / 2, 0.5)
    best = minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-5 * reach})
    # A strong line leaks into the frequencies around it, and so overstates their noise.
    noise = min(noise, max(np.vdot(sums, sums) + 2 * best.fun / len(steps), 0) * 100)
    periods = [own for own in _YEARS if abs(1 / own - best.x) < reach]
    periods += [round(1 / best.x, decimals) for decimals in range(6)]
    close = (own for own in periods if loss(1 / own) <= best.fun + _ROUNDING_LOSS * noise)
    return float(next(close, 1 / best.x))

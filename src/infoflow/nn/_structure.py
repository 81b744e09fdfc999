"""What a model's wiring implies, found by experiment on one batch so that any module will do."""

from typing import NamedTuple

import numpy as np

from infoflow._errors import InputError
from infoflow.nn._passes import Passes
from infoflow.nn._sites import Site

_FEWEST_ROWS, _MOST_ROWS = 32, 2048
_SAME = 1e-4  # in sigmas
_MIXED = 1e-2  # of the spread of the signal


class TrialPass(NamedTuple):
    """A noisy pass of a few rows."""

    rows: np.ndarray
    signals: list[np.ndarray]
    fixed: set[str]  # the sites whose signal is a function of the input alone


def try_rows(passes: Passes, sites: list[Site], generator: np.random.Generator) -> TrialPass:
    rows = np.resize(generator.permutation(passes.n_inputs), _FEWEST_ROWS)
    noise = passes.noise(sites[-1], len(rows), generator)
    signals, again = (passes.signals(sites, rows, noise) for _ in range(2))
    repeatable = [np.array_equal(*pair) for pair in zip(signals, again, strict=True)]
    if all(repeatable):
        _require_separate_rows(passes, sites, rows, noise, signals)
    fixed = {
        site.name
        for site, same in zip(sites, repeatable, strict=True)
        if same and passes.columns[site.call].start == 0
    }
    return TrialPass(rows, signals, fixed)


def find_chains(
    passes: Passes, sites: list[Site], generator: np.random.Generator
) -> list[tuple[str, str]]:
    """Each (a, b) where X → a → b is a Markov chain, in forward order.

    If a later signal stays the same when everything but one site's output is changed, nothing
    reaches it around that site.
    """
    if len(sites) < 2:
        return []
    n_rows = int(np.clip(passes.batch_size(sites[-1]), _FEWEST_ROWS, _MOST_ROWS))
    rows = np.resize(generator.permutation(passes.n_inputs), n_rows)
    other_rows = (rows + generator.integers(1, passes.n_inputs, n_rows)) % passes.n_inputs
    noise, other_noise = (passes.noise(sites[-1], n_rows, generator) for _ in range(2))
    signals, chains = passes.signals(sites, rows, noise), []
    for place, site in enumerate(sites[:-1]):
        later, cut = sites[place + 1 :], passes.columns[site.call].start
        mixed_noise = np.hstack([other_noise[:, :cut], noise[:, cut:]])
        found = passes.signals(later, other_rows, mixed_noise, {site.call: signals[place]})
        chains += [
            (site.name, after.name)
            for after, old, new in zip(later, signals[place + 1 :], found, strict=True)
            if np.abs(new - old).max() <= _SAME * after.sigma
        ]
    return chains


def _require_separate_rows(
    passes: Passes, sites: list[Site], rows: np.ndarray, noise: np.ndarray, whole: list[np.ndarray]
) -> None:
    picked = np.array([2, 0, 1])
    apart = passes.signals(sites, rows[picked], noise[picked])
    for site, few, many in zip(sites, apart, whole, strict=True):
        rounding = 1e-4 * np.abs(many).max()
        if np.abs(few - many[picked]).max() > _MIXED * many.std(axis=0).max() + rounding:
            raise InputError(
                f"the output of layer {site.name!r} for one input depends on the rest of its "
                "batch, even in eval mode. Inputs must have one example per row of their first "
                "axis, and BatchNorm needs running statistics."
            )

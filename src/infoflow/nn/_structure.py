"""What a model's wiring implies, found by experiment on one batch so that any module will do."""

from typing import NamedTuple

import numpy as np

from infoflow._errors import InputError
from infoflow.nn._passes import Passes
from infoflow.nn._sites import Site

_FEWEST_ROWS, _MOST_ROWS = 32, 2048
_SAME = 1e-4  # in sigmas
_MIXED = 1e-2  # of the spread of the signal


class Structure(NamedTuple):
    fixed: set[str]  # the sites whose signal is a function of the input alone
    chains: list[tuple[str, str]]  # (a, b) where X → a → b is a Markov chain, in forward order


def find_structure(passes: Passes, sites: list[Site], generator: np.random.Generator) -> Structure:
    n_rows = int(np.clip(passes.batch_size(sites[-1]), _FEWEST_ROWS, _MOST_ROWS))
    rows = np.resize(generator.permutation(passes.n_inputs), n_rows)
    other_rows = (rows + generator.integers(1, passes.n_inputs, n_rows)) % passes.n_inputs
    shape = 2, n_rows, passes.columns[sites[-1].call].start
    noise, other_noise = generator.standard_normal(shape, dtype=np.float32)

    signals = passes.signals(sites, rows, noise)
    again = passes.signals(sites, rows, noise)
    repeatable = [np.array_equal(*pair) for pair in zip(signals, again, strict=True)]
    if all(repeatable):
        _require_separate_rows(passes, sites, rows, noise, signals)
    fixed = {
        site.name
        for site, same in zip(sites, repeatable, strict=True)
        if same and passes.columns[site.call].start == 0
    }

    # If a later signal stays the same when everything but this site's output is changed, nothing
    # reaches it around this site.
    chains = []
    for place, site in enumerate(sites[:-1]):
        later, cut = sites[place + 1 :], passes.columns[site.call].start
        mixed_noise = np.hstack([other_noise[:, :cut], noise[:, cut:]])
        found = passes.signals(later, other_rows, mixed_noise, {site.call: signals[place]})
        chains += [
            (site.name, after.name)
            for after, old, new in zip(later, signals[place + 1 :], found, strict=True)
            if site.sigma and after.sigma and np.abs(new - old).max() <= _SAME * after.sigma
        ]
    return Structure(fixed, chains)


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

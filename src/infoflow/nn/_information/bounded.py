"""The default estimator: ever finer models of a layer, until its bounds are close."""

from dataclasses import replace

import numpy as np

from infoflow._runtime import Run, require_memory
from infoflow._smoothed_entropy.strata import Goals
from infoflow.nn._information.bracket import MARGIN, Information
from infoflow.nn._information.channel import Channel, upstream_noise
from infoflow.nn._information.decoder import Decoder, Prior, decode
from infoflow.nn._information.gaussians import fine_gaussians, rough_gaussians
from infoflow.nn._information.sampled import SampledChannel

_GOALS: Goals = ((0.002, 4e7), (0.005, 2e9), (0.009, 3e10))
_SCREENED_UNITS = 512
_ROWS_TO_PICK_UNITS = 64
_SETTLED, _CLOSE = 0.002, 0.02  # nats
_BYTES_PER_VALUE = 48


def bounded_information(channel: Channel, classes: np.ndarray, run: Run) -> Information:
    prior = Prior.of(classes)
    screened = _screen(channel, prior, run.part("screen", 0, 0.1))
    if screened.x.value > prior.entropies[0] - _SETTLED:
        return screened
    require_memory(
        _BYTES_PER_VALUE * channel.n_inputs * channel.width,
        f"measuring {channel.width:,} units on {channel.n_inputs:,} inputs",
        "Use fewer inputs, or a narrower layer.",
    )
    fit = rough_gaussians if channel.is_fixed else fine_gaussians
    decoder = Decoder(fit(channel, run.part("fit", 0.1, 0.4)), prior)
    found = decode(channel, decoder, _GOALS, run.part("decode", 0.4, 0.7))
    if not channel.is_fixed and _is_open(found):
        found = _with_samples(found, SampledChannel(channel, decoder, run), run)
    return found._replace(x=found.x.over(found.y), y=found.y.under(found.x.high))


def _screen(channel: Channel, prior: Prior, run: Run) -> Information:
    """Lower bounds from a few passes and some of the units. Most wide layers need no more."""
    if channel.width > _SCREENED_UNITS:
        generator = run.generator("units")
        rows = generator.permutation(channel.n_inputs)[:_ROWS_TO_PICK_UNITS]
        spreads = channel.signals(rows, upstream_noise(channel, generator, len(rows))).std(axis=0)
        channel = channel.restricted(np.argsort(-spreads, kind="stable")[:_SCREENED_UNITS])
    x, y, _ = decode(channel, Decoder(rough_gaussians(channel, run), prior), (), run)
    # What bounds some of the units from above does not bound them all.
    x_high, y_high = prior.entropies
    return Information(replace(x, high=x_high), replace(y, high=y_high), "ceiling")


def _with_samples(found: Information, sampled: SampledChannel, run: Run) -> Information:
    x_high, y_high = sampled.upper_bounds(run.part("above", 0.7, 0.8))
    found = found._replace(x=found.x.under(x_high), y=found.y.under(y_high))
    if not _is_open(found):
        return found
    below = sampled.lower_bounds(_GOALS, run.part("below", 0.8, 1))
    route = below.route if below.x.value > found.x.value else found.route
    return Information(found.x.over(below.x), found.y.over(below.y), route)


def _is_open(found: Information) -> bool:
    return found.x.high - found.x.value > _CLOSE + MARGIN * found.x.stderr

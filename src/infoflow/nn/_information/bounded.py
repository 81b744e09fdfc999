"""The default estimator: ever finer models of a layer, until its bounds are close."""

import math
from dataclasses import replace

import numpy as np

from infoflow._runtime import Run, require_memory
from infoflow._smoothed_entropy.reporting import unreported
from infoflow._smoothed_entropy.stratified import Goals, first_draws
from infoflow.nn._information.bracket import MARGIN, Bracket, Information
from infoflow.nn._information.channel import Channel, StoredChannel, is_costly
from infoflow.nn._information.decoder import Decoder, Prior, decode
from infoflow.nn._information.frame import WIDEST_ROTATED, Frame
from infoflow.nn._information.gaussians import (
    Gaussians,
    fine_gaussians,
    fine_passes,
    rough_gaussians,
)
from infoflow.nn._information.projection import project, widest_projection
from infoflow.nn._information.sampled import SampledChannel

_GOALS: Goals = ((0.002, 4e7), (0.005, 2e9), (0.009, 3e10))
_WIDEST_SAMPLED_DECODER = 24  # beyond this, a fresh pass is never near a stored one
_SETTLED, _CLOSE = 0.002, 0.02  # nats
_GOALS_IF_COSTLY: Goals = ((_CLOSE, 3e10),)
_BYTES_PER_VALUE = 48


def bounded_information(channel: Channel, prior: Prior, run: Run) -> Information:
    require_memory(
        _BYTES_PER_VALUE * channel.n_inputs * channel.width,
        f"measuring {channel.width:,} units on {channel.n_inputs:,} inputs",
        "Use fewer inputs, or a narrower layer.",
    )
    fit = rough_gaussians if channel.is_fixed else fine_gaussians
    decoder = Decoder(fit(channel, run.part("fit", 0.1, 0.4)), prior)
    read = _decode_wide if channel.width > WIDEST_ROTATED and not channel.is_fixed else decode
    goals = _GOALS_IF_COSTLY if is_costly(channel) else _GOALS
    found = read(channel, decoder, goals, run.part("decode", 0.4, 0.7))
    if not channel.is_fixed:
        found = _refined(found, channel, decoder, run)
    return found._replace(x=found.x.over(found.y), y=found.y.under(found.x.high))


def bounded_passes(channel: Channel) -> float:
    """The fewest passes of each input. A mean that is still imprecise takes more."""
    if channel.is_fixed:
        return 1
    n_scored = first_draws(channel.n_inputs)
    if channel.width <= WIDEST_ROTATED:
        return fine_passes(channel) + n_scored
    # Both ways are fitted and tried, and then the better one is scored.
    return fine_passes(channel) + fine_passes(widest_projection(channel)) + 3 * n_scored


def screened_information(
    channel: Channel, centres: np.ndarray, variances: np.ndarray, prior: Prior, run: Run
) -> Information:
    """Lower bounds from some of the units, by one diagonal Gaussian about each input's centre."""
    origin, scales = np.median(centres, axis=0), 1 / np.sqrt(1 + variances)
    frame = Frame(origin, scales, np.argsort(-centres.std(axis=0) * scales, kind="stable"))
    found = decode(channel, Decoder(Gaussians(frame, frame.place(centres)), prior), (), run)
    if isinstance(channel, StoredChannel) and not channel.is_fixed:
        # The draws share one pass of each input, which may have missed a rare confusion.
        x, y = (
            Bracket.from_below(own.value, math.hypot(own.stderr, 1 / channel.n_inputs), own.high)
            for own in (found.x, found.y)
        )
        found = found._replace(x=x, y=y)
    return _from_part(found, prior, "ceiling")


def is_settled(screened: Information, channel: Channel) -> bool:
    return screened.x.high - screened.x.value < (_CLOSE if is_costly(channel) else _SETTLED)


def _decode_wide(channel: Channel, decoder: Decoder, goals: Goals, run: Run) -> Information:
    """All the units without their correlations, or a projection with them: the better one."""
    trial = unreported(run.child("trial"))
    narrow = project(channel, run.generator("axes"))
    narrow_decoder = Decoder(fine_gaussians(narrow, trial), decoder.prior)
    by_units = decode(channel, decoder, (), trial).x.value
    if by_units > decode(narrow, narrow_decoder, (), trial).x.value:
        return decode(channel, decoder, goals, run)
    return _from_part(decode(narrow, narrow_decoder, goals, run), decoder.prior, "projected")


def _from_part(found: Information, prior: Prior, route: str) -> Information:
    """What bounds a part of the layer from above does not bound the whole."""
    x_high, y_high, _ = prior.ceilings
    x, y = replace(found.x, high=x_high), replace(found.y, high=y_high)
    return Information(x, y, found.shuffled, route)


def _refined(found: Information, channel: Channel, decoder: Decoder, run: Run) -> Information:
    if not _is_open(found):
        return found
    sampled = SampledChannel(channel, decoder, run)
    x_high, y_high = sampled.upper_bounds(run.part("above", 0.7, 0.8))
    found = found._replace(x=found.x.under(x_high), y=found.y.under(y_high))
    if not _is_open(found) or channel.width > _WIDEST_SAMPLED_DECODER:
        return found
    below = sampled.lower_bounds(_GOALS, run.part("below", 0.8, 1))
    route = below.route if below.x.value > found.x.value else found.route
    return found.over(below)._replace(route=route)


def _is_open(found: Information) -> bool:
    return found.x.high - found.x.value > _CLOSE + MARGIN * found.x.stderr

"""Bounds that assume no shape for T given an input: it is modelled by a sample of its passes.

Below: that model as a decoder of fresh passes, falling back on the Gaussians where it is sparse.
Above: the information in the sampled channel itself. Information is convex in the channel, so by
Jensen's inequality that overstates the truth in expectation, however few the passes.
"""

import math
from collections.abc import Iterator

import numpy as np

from infoflow._kernels.mixture import ERROR_BOUND, LogSums, Mixture
from infoflow._runtime import Run
from infoflow._smoothed_entropy.reporting import unreported
from infoflow._smoothed_entropy.stratified import Draws, Goals, stratified_means
from infoflow.nn._information.bracket import MARGIN, Bracket, Information
from infoflow.nn._information.channel import Channel, all_clouds, upstream_noise
from infoflow.nn._information.decoder import Decoder

_MOST_CENTRES, _MOST_VALUES, _MOST_PASSES = 2**17, 2**22, 2**13
_AFFORDABLE = 2e9
_LOG_FALLBACKS = np.array([-3.0, 0.0, 3.0])  # the Gaussians' weight, in typical terms


class SampledChannel:
    def __init__(self, channel: Channel, decoder: Decoder, run: Run) -> None:
        self._channel, self._decoder = channel, decoder
        n_centres = min(_MOST_CENTRES, _MOST_VALUES / channel.width, _AFFORDABLE / channel.cost)
        self._n_passes = int(np.clip(n_centres / channel.n_inputs, 1, _MOST_PASSES))
        centres = all_clouds(channel, self._n_passes, run.generator("centres"))
        centres = centres.reshape(-1, channel.width)
        self._columns = np.argsort(-centres.std(axis=0), kind="stable")
        self._origin = decoder.gaussians.frame.origin
        self._centres = self._place(centres)
        self._mixture = self._tagged(0)

    def upper_bounds(self, run: Run) -> np.ndarray:
        """For X and for Y."""

        def draw(rows: np.ndarray, generator: np.random.Generator) -> Draws:
            sources = rows * self._n_passes + generator.integers(self._n_passes, size=len(rows))
            noise = generator.standard_normal((len(rows), self._channel.width))
            points = self._centres[sources] + noise
            own = self._mixture.log_terms(points, sources)
            sums = self._mixture.log_sums(points, sources, own, unreported(run))
            scores = _own_sums(sums) - sums.all[:, None] - self._decoder.prior.log_guesses[rows, :2]
            return Draws(scores, _length_control(noise), sums.work + 500 * len(rows))

        order = self._decoder.mixture.order
        found = stratified_means(draw, order, self._channel.width, ((0.002, 5e7),), run)
        stderrs = found.stderrs * math.sqrt(1 + found.n_drawn / len(self._centres))  # they vary too
        return found.means + MARGIN * stderrs + 2 * ERROR_BOUND

    def lower_bounds(self, goals: Goals, run: Run) -> Information:
        prior = self._decoder.prior
        x, y = self._decoded(self._mixture, [0, 1], goals, run)
        shuffled = y
        if prior.has_labels:  # a sum has room for one kind of label beside the input
            _, shuffled = self._decoded(self._tagged(1), [0, 2], (), unreported(run))
        return Information(x, y, shuffled.value, "sampled")

    def _decoded(
        self, mixture: Mixture, columns: list[int], goals: Goals, run: Run
    ) -> Iterator[Bracket]:
        """`columns` are those of the prior that the mixture is tagged with."""
        channel, decoder = self._channel, self._decoder
        typical = -channel.width / 2

        def draw(rows: np.ndarray, generator: np.random.Generator) -> Draws:
            noise = generator.standard_normal((len(rows), channel.width))
            points = channel.signals(rows, upstream_noise(channel, generator, len(rows))) + noise
            reading = decoder.read(decoder.gaussians.frame.place(points), rows, run)
            floors = np.full(len(rows), typical + _LOG_FALLBACKS[0])
            sources = rows * self._n_passes
            sums = mixture.log_sums(self._place(points), sources, floors, unreported(run))
            weights = typical + _LOG_FALLBACKS[:, None, None]
            logs = np.logaddexp(_own_sums(sums), weights + reading.log_posteriors[:, columns])
            logs -= np.logaddexp(sums.all[:, None], weights)
            scores = np.hstack(list(logs - decoder.prior.log_guesses[rows][:, columns]))
            work = sums.work + reading.sums.work + len(rows) * (500 + channel.cost)
            return Draws(scores, _length_control(noise), work)

        width = channel.width + channel.n_upstream
        found = stratified_means(draw, decoder.mixture.order, width, goals, run)
        means, stderrs = found.means.reshape(-1, 2), found.stderrs.reshape(-1, 2)
        best = means.argmax(axis=0), [0, 1]
        return map(Bracket.from_below, means[best], stderrs[best], decoder.prior.ceilings[columns])

    def _tagged(self, labels: int) -> Mixture:
        inputs = np.arange(self._channel.n_inputs).repeat(self._n_passes)
        tags = np.column_stack([self._decoder.prior.labels[inputs, labels], inputs])
        return Mixture(self._centres, tags=tags)

    def _place(self, points: np.ndarray) -> np.ndarray:
        return np.take(points - self._origin, self._columns, axis=1)


def _own_sums(sums: LogSums) -> np.ndarray:
    return np.column_stack([sums.own_group, sums.own_class])


def _length_control(noise: np.ndarray) -> np.ndarray:
    return np.einsum("qi,qi->q", noise, noise)[:, None] - noise.shape[1]

"""Bounds from one Gaussian per input, scored on passes that it was not fitted to.

Below: I(X;T) ≥ ln n + E ln q(x | t) for any decoder q (Barber and Agakov), and likewise for Y.
Above: I(X;T) = h(T) − h(own noise) − I(Z;T | X), where Z is the upstream noise. The mixture's
cross-entropy is at least h(T), and a linear decoder of Z bounds the last term from below. The two
bounds meet wherever the network is linear at the scale of its noise.
"""

import math
from typing import NamedTuple

import numpy as np

from infoflow._kernels.mixture import LogSums, Mixture
from infoflow._runtime import Run
from infoflow._smoothed_entropy.reporting import unreported
from infoflow._smoothed_entropy.stratified import Draws, Goals, stratified_means
from infoflow.nn._information.bracket import MARGIN, Bracket, Information
from infoflow.nn._information.channel import Channel, upstream_noise
from infoflow.nn._information.gaussians import Gaussians, Response, own_noise_covariance

# Every model is mixed with this share of a plain guess, which caps the loss on a stray pass.
DOUBT = 1e-4


class Prior(NamedTuple):
    """What is known before T is seen."""

    labels: np.ndarray  # columns: each input's class, and its class after a shuffle
    log_guesses: np.ndarray  # columns: ln p(x), and ln p(y) for each column of labels
    ceilings: np.ndarray  # what the input itself tells of those three

    @classmethod
    def of(cls, classes: np.ndarray, inputs: np.ndarray, generator: np.random.Generator) -> "Prior":
        """Rows that have the same number in `inputs` cannot be told apart."""

        def log_counts(codes: np.ndarray) -> np.ndarray:
            _, places, counts = np.unique(codes, return_inverse=True, return_counts=True)
            return np.log(counts[places])

        n_rows = len(classes)
        targets = np.array([np.arange(n_rows), classes, generator.permutation(classes)])
        guesses = np.column_stack([log_counts(own) for own in targets]) - math.log(n_rows)
        known = np.array([log_counts(inputs * n_rows + own) for own in targets]) - log_counts(
            inputs
        )
        return cls(targets[1:].T, guesses, (known - guesses.T).mean(axis=1).clip(0))

    @property
    def has_labels(self) -> bool:
        return bool(self.labels.any())


class Decoding(NamedTuple):
    """The decoder on some passes: points in the frame, and ln q(· | t) for the prior's columns."""

    points: np.ndarray
    own: np.ndarray
    sums: LogSums
    log_posteriors: np.ndarray


class Decoder:
    def __init__(self, gaussians: Gaussians, prior: Prior) -> None:
        self.gaussians, self.prior = gaussians, prior
        tags = prior.labels if prior.has_labels else None
        self.mixture = Mixture(gaussians.means, gaussians.whitening, tags)

    def read(self, points: np.ndarray, rows: np.ndarray, run: Run) -> Decoding:
        own = self.mixture.log_terms(points, rows)
        sums = self.mixture.log_sums(points, rows, own, unreported(run))
        classes = (sums.own_class, sums.own_group) if self.prior.has_labels else (sums.all,) * 2
        logs = np.minimum(np.column_stack([own, *classes]) - sums.all[:, None], 0)
        return Decoding(points, own, sums, doubted(logs, self.prior.log_guesses[rows]))


def doubted(log_model: np.ndarray, log_guess: np.ndarray | float) -> np.ndarray:
    return np.logaddexp(log_model + math.log1p(-DOUBT), log_guess + math.log(DOUBT))


def decode(channel: Channel, decoder: Decoder, goals: Goals, run: Run) -> Information:
    gaussians, prior = decoder.gaussians, decoder.prior
    frame, response = gaussians.frame, gaussians.response
    control = _NoiseControl(gaussians)
    pulls = 1 / (1 + gaussians.means.var(axis=0))
    n_slopes = 0 if response is None else response.slopes[0].size

    def draw(rows: np.ndarray, generator: np.random.Generator) -> Draws:
        upstream = upstream_noise(channel, generator, len(rows))
        noise = generator.standard_normal((len(rows), channel.width))
        offsets = frame.turn(noise)
        centres = gaussians.means[rows]
        if not channel.is_fixed:
            centres = frame.place(channel.signals(rows, upstream))
        reading = decoder.read(centres + offsets, rows, run)
        scores = reading.log_posteriors - prior.log_guesses[rows]
        noise_lengths = np.einsum("qi,qi->q", noise, noise)
        if response is not None:
            predicted = np.einsum("qij,qj->qi", response.slopes[rows], upstream)
            upper = _upper_scores(gaussians, response, reading, rows, predicted) - noise_lengths / 2
            scores = np.column_stack([scores, upper, upper - scores[:, 0] + scores[:, 1]])
            offsets += predicted
        outward = (offsets * gaussians.means[rows]) @ pulls
        controls = np.column_stack([noise_lengths - channel.width, control(offsets, rows), outward])
        each = 300 + 20 * channel.width + 2 * frame.cost + 3 * n_slopes
        work = reading.sums.work + len(rows) * (each + channel.cost * (not channel.is_fixed))
        return Draws(scores, controls, work, n_passengers=scores.shape[1] - 2)

    width = channel.width + channel.n_upstream + n_slopes + control.n_shaped**2
    means, stderrs, *_ = stratified_means(draw, decoder.mixture.order, width, goals, run)
    x, y, shuffled = map(Bracket.from_below, means, stderrs, prior.ceilings)
    if channel.is_fixed or response is not None:
        # For Y the decoder loses no more than for X, because Y is a function of X.
        x_high, y_high = (means + MARGIN * stderrs + 2 * DOUBT)[
            [0, 1] if response is None else [3, 4]
        ]
        x, y = x.under(x_high), y.under(y_high)
    return Information(x, y, shuffled.value, "exact" if channel.is_fixed else "gaussian")


def _upper_scores(
    gaussians: Gaussians,
    response: Response,
    reading: Decoding,
    rows: np.ndarray,
    predicted: np.ndarray,
) -> np.ndarray:
    """−ln r(t) − ln [q(z | t, x) / p(z)], less the volume of the layer's own noise."""
    means, frame, whitening = gaussians.means, gaussians.frame, response.whitening[rows]
    misses = np.einsum("qij,qj->qi", whitening, reading.points - means[rows] - predicted)
    heights = np.log(np.diagonal(whitening, axis1=1, axis2=2)).sum(axis=1)
    given_noise = heights - np.einsum("qi,qi->q", misses, misses) / 2

    widths = 1 + np.abs(means).max(axis=0)
    broad = -np.log(widths).sum() - np.square(reading.points / widths).sum(axis=1) / 2
    marginal = doubted(reading.sums.all - math.log(len(means)), broad)
    volume = np.log(frame.scales).sum() + np.linalg.slogdet(frame.axes)[1]
    return -marginal - doubted(given_noise - reading.own, 0.0) - volume


class _NoiseControl:
    """The whitened length of the part of T that is linear in the noise, less its known mean."""

    def __init__(self, gaussians: Gaussians) -> None:
        self._whitening = gaussians.whitening
        self.n_shaped = 0 if self._whitening is None else self._whitening.shape[-1]
        if self._whitening is not None:
            covariances = own_noise_covariance(gaussians.frame, self.n_shaped)
            if gaussians.response is not None:
                covariances = covariances + gaussians.response.slopes @ gaussians.response.slopes.mT
            self._means = np.sum(self._whitening @ covariances * self._whitening, axis=(1, 2))

    def __call__(self, offsets: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if self._whitening is None:
            return np.zeros(len(rows))
        whitened = np.einsum("qij,qj->qi", self._whitening[rows], offsets[:, : self.n_shaped])
        return np.einsum("qi,qi->q", whitened, whitened) - self._means[rows]

"""Sample propagation, as published by Goldfeld et al. (2019). It has no bounds.

Every entropy is that of the Gaussian mixture on a set of passes. The entropy of the layer's own
noise is common to all terms, so it is left out of each.
"""

import math

import numpy as np

from infoflow._kernels.mixture import Mixture, cloud_log_ratios
from infoflow._runtime import Run
from infoflow._smoothed_entropy import in_widths
from infoflow._smoothed_entropy.monte_carlo import sample_information
from infoflow._smoothed_entropy.reporting import unreported
from infoflow.nn._information.bracket import Bracket, Information
from infoflow.nn._information.channel import Channel, all_clouds, clouds, row_chunks, upstream_noise
from infoflow.nn._information.decoder import Prior

N_PASSES = 256
_FEWEST_DRAWS = 2**16
_NOTHING = Bracket(0.0, 0.0, math.nan, math.nan)


def propagated_information(channel: Channel, prior: Prior, run: Run) -> Information:
    signals = all_clouds(channel, 1, run.generator("signals"))[:, 0]
    whole = _entropy(signals, run.part("all", 0, 0.1))
    given_input = (0.0, 0.0) if channel.is_fixed else _given_input(channel, run.part("x", 0.1, 1))
    y, shuffled = (
        _less(whole, _given_label(signals, classes, run)) if prior.has_labels else _NOTHING
        for classes in prior.labels.T
    )
    return Information(_less(whole, given_input), y, shuffled.value, "propagation")


def propagated_passes(channel: Channel) -> float:
    return 1 if channel.is_fixed else 1 + N_PASSES


def _given_label(signals: np.ndarray, classes: np.ndarray, run: Run) -> tuple[float, float]:
    shares = np.bincount(classes) / len(classes)
    by_class = np.array(
        [
            _entropy(signals[classes == label], unreported(run.child(label)))
            for label in range(len(shares))
        ]
    )
    return shares @ by_class[:, 0], math.hypot(*(shares * by_class[:, 1]))


def _entropy(signals: np.ndarray, run: Run) -> tuple[float, float]:
    if len(signals) == 1:
        return 0.0, 0.0
    centres = in_widths(signals.copy(), 1.0)
    found = sample_information(centres, Mixture(centres), None, run)
    return found.means[0], found.stderrs[0]


def _given_input(channel: Channel, run: Run) -> tuple[float, float]:
    generator = run.generator()
    n_draws = math.ceil(_FEWEST_DRAWS / (channel.n_inputs * N_PASSES))
    scores = []
    for rows in row_chunks(channel, N_PASSES):
        signals = clouds(channel, rows, upstream_noise(channel, generator, len(rows), N_PASSES))
        for _ in range(n_draws):
            ratios = cloud_log_ratios(signals, generator.standard_normal(signals.shape), run.device)
            scores.append(np.column_stack([ratios.mean(axis=1), ratios.var(axis=1)]))
        run.report(rows[-1] / channel.n_inputs)
    means, variances = np.concatenate(scores).T
    return math.log(N_PASSES) - means.mean(), math.sqrt(variances.mean() / (len(means) * N_PASSES))


def _less(first: tuple[float, float], second: tuple[float, float]) -> Bracket:
    return Bracket(first[0] - second[0], math.hypot(first[1], second[1]), math.nan, math.nan)

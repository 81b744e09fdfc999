"""A small network that reshapes a base regression's law wherever validation rows prefer that.

It is written in NumPy: at this size a step costs a third of what torch's calls do, and loading
torch takes longer than a whole estimate on a few thousand rows.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from infoflow._models.likelihoods import Likelihood
from infoflow._models.soap import Soap
from infoflow._models.variables import Features

# With fewer rows, too few are left to validate on for any gain to be clear.
FEWEST_ROWS = 120
_VALIDATION_SHARE, _MOST_VALIDATION_ROWS = 0.15, 4000
_WIDTH, _LEARNING_RATE, _WARM_UP_STEPS = 32, 0.01, 10
_WEIGHT_DECAY, _INPUT_PENALTY = 0.05, 0.1
# Checks to wait for a first gain, and for a further one before the rate is cut; cuts in all.
_FIRST_PATIENCE, _PATIENCE, _RATE_CUTS = 5, 3, 2
_TOLERANCE = 0.001
_CHUNK_ROWS = 1024


@dataclass(frozen=True)
class Network:
    """Two layers of gated units, silu(a)·b (Shazeer 2020), and a linear path beside them.

    Each weight is (output, input), and the last input of each layer is 1. Masks keep each column's
    outputs from reading that column or later ones (Germain et al. 2015).
    """

    weights: list[np.ndarray]
    masks: list[np.ndarray]

    @classmethod
    def create(cls, n_features: int, columns: np.ndarray, rng: np.random.Generator) -> Self:
        """`columns` says which column each output is about. All outputs start at 0."""
        n_preceding = int(columns.max())
        inputs = np.r_[np.zeros(n_features), 1 + np.arange(n_preceding), 0]
        width = _WIDTH * (1 + (n_preceding >= 4))
        # Half of the units read the features alone, and so serve every column.
        later = np.linspace(
            1, n_preceding + 1, width - width // 2 * bool(n_features), endpoint=False
        )
        units = np.r_[np.zeros(width - len(later)), later.astype(int)].clip(max=n_preceding)
        gates = np.tile(units, 2)[:, None]
        masks = [
            gates >= inputs,
            gates >= np.r_[units, 0],
            columns[:, None] >= np.r_[units, inputs],
        ]
        weights = []
        for mask in masks[:-1]:
            weight = rng.normal(size=mask.shape) / math.sqrt(max(mask.shape[1] - 1, 1))
            weight[:, -1] = rng.normal(size=len(weight))
            # With b near 1, a unit starts as an ordinary one that can learn to multiply.
            weight[width:] *= 0.3
            weight[width:, -1] += 1
            weights.append((weight * mask).astype(np.float32))
        weights.append(np.zeros(masks[-1].shape, dtype=np.float32))
        return cls(weights, [mask.astype(np.float32) for mask in masks])

    def log_prob(self, features: Features, likelihood: Likelihood) -> np.ndarray:
        return self._log_prob(_inputs(features.values, likelihood.preceding), likelihood)

    def _log_prob(self, inputs: np.ndarray, likelihood: Likelihood) -> np.ndarray:
        chunks = (slice(row, row + _CHUNK_ROWS) for row in range(0, inputs.shape[1], _CHUNK_ROWS))
        return np.concatenate(
            [likelihood.take(rows).log_prob(self.forward(inputs[:, rows])[0]) for rows in chunks]
        )

    def forward(
        self, inputs: np.ndarray
    ) -> tuple[np.ndarray, Callable[[np.ndarray], list[np.ndarray]]]:
        """The outputs, and a function from a gradient in them to the gradient in the weights."""
        layers, below = [], inputs
        for weight, beside in zip(self.weights, (inputs[-1:], inputs), strict=False):
            gate, value = (weight @ below).reshape(2, -1, inputs.shape[1])
            sigmoid = np.tanh(gate * 0.5)
            sigmoid += 1
            sigmoid *= 0.5
            silu = gate * sigmoid
            layers.append((below, value, sigmoid, silu))
            below = np.concatenate([silu * value, beside])

        def backward(pull: np.ndarray) -> list[np.ndarray]:
            gradients = [pull @ below.T]
            for above, (read, value, sigmoid, silu) in zip(
                self.weights[:0:-1], layers[::-1], strict=True
            ):
                pull = above[:, : len(silu)].T @ pull
                pull = np.concatenate(
                    [pull * value * (sigmoid + silu * (1 - sigmoid)), pull * silu]
                )
                gradients.insert(0, pull @ read.T)
            return list(map(np.multiply, gradients, self.masks))

        return self.weights[-1] @ below, backward

    def copy(self) -> Self:
        return replace(self, weights=[weight.copy() for weight in self.weights])


def train_network(
    features: Features, likelihood: Likelihood, n_components: int, rng: np.random.Generator
) -> Network | None:
    """Stops early on some of the given rows. None unless they clearly prefer the network."""
    fitting, validation = _split(features.n_rows, rng)
    inputs, columns = (
        _inputs(features.values, likelihood.preceding),
        likelihood.output_columns(n_components),
    )
    checked = inputs.take(validation, axis=1), likelihood.take(validation)
    baseline = checked[1].log_prob()
    batch_rows = int(np.clip(2.5 * math.sqrt(len(fitting)), 64, 512))
    batches = _batches(fitting, batch_rows, np.random.default_rng(rng.integers(2**63)))
    network = Network.create(len(features), columns, rng)
    optimiser, average, best = Soap(network.weights), network.copy(), None

    most_steps = int(np.clip(10 * math.sqrt(len(fitting)), 300, 3000))
    check_every = int(np.clip(len(fitting) / batch_rows, 8, 25))
    penalty = min(1.0, max(8000 / len(fitting), 0.15))
    tolerance = _TOLERANCE * math.sqrt(1 + columns.max())
    best_gain, marker, n_stale, n_cuts = 0.0, 0.0, 0, 0
    for step, rows in zip(range(1, most_steps + 1), batches, strict=False):
        cooling = min(step / _WARM_UP_STEPS, 0.3**n_cuts, 3.3 * (1.01 - step / most_steps))
        rate = _LEARNING_RATE * cooling
        outputs, backward = network.forward(inputs.take(rows, axis=1))
        pull = (likelihood.take(rows).gradient(outputs) / -len(rows)).astype(np.float32)
        optimiser.step(backward(pull), rate, rate * penalty * _WEIGHT_DECAY)
        for weight in (network.weights[0][:, :-1], network.weights[-1][:, -len(inputs) : -1]):
            _shrink_inputs(weight, rate * penalty * _INPUT_PENALTY)
        for mean, weight, mask in zip(average.weights, network.weights, network.masks, strict=True):
            weight *= mask
            mean += max(8 / (8 + step), 1 / 60) * (weight - mean)  # Polyak averaging
        if step % check_every:
            continue

        gains = average._log_prob(*checked) - baseline
        gain = float(gains.mean())
        if gain > max(best_gain, 2 * gains.std() / math.sqrt(len(gains))):
            best, best_gain = average.copy(), gain
        marker, n_stale = (gain, 0) if gain > marker + tolerance else (marker, n_stale + 1)
        if n_stale >= (_PATIENCE if best else _FIRST_PATIENCE):
            if not best or n_cuts == _RATE_CUTS or (n_cuts and gain < best_gain):
                break
            n_cuts, n_stale = n_cuts + 1, 1
    return best


def _inputs(*parts: np.ndarray) -> np.ndarray:
    """Gated units extrapolate as polynomials, so far values are pulled in."""
    values = np.concatenate(parts, dtype=np.float32)
    values /= np.sqrt(np.sqrt(1 + np.square(np.square(values / 5))))
    return np.concatenate([values, np.ones((1, values.shape[1]), dtype=np.float32)])


def _split(n_rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """In stretches, since rows that are close in order may be close in time or in one group."""
    stretches = np.array_split(np.arange(n_rows), 40)
    rows = np.concatenate([stretches[place] for place in rng.permutation(len(stretches))])
    n_validation = min(int(_VALIDATION_SHARE * n_rows), _MOST_VALIDATION_ROWS)
    return rows[n_validation:], rows[:n_validation]


def _batches(rows: np.ndarray, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield from np.array_split(rng.permutation(rows), max(len(rows) // size, 1))


def _shrink_inputs(weight: np.ndarray, penalty: float) -> None:
    """A group lasso step: inputs that the gradient does not keep asking for fade to zero."""
    threshold = penalty * math.sqrt(len(weight))
    weight *= 1 - threshold / np.maximum(np.sqrt(np.square(weight).sum(axis=0)), threshold)

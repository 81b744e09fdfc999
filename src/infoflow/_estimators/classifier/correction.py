"""Networks that add to each start whatever validation rows show it to lack."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from infoflow._estimators.classifier.contrast import Contrast
from infoflow._estimators.classifier.hyperparameters import Options
from infoflow._estimators.classifier.pairs import LogRatio, Pairs
from infoflow._estimators.classifier.perceptrons import Networks, as_tensor
from infoflow._estimators.classifier.start import Start, is_clear_gain, row_losses
from infoflow._estimators.classifier.training import Schedule, train
from infoflow._runtime import Run

_CHECK_STEPS = 25
_CACHED_ROWS = 2048
_PREPARED_ROWS = 16_384
_CAP_QUANTILE = 0.99


@dataclass(frozen=True)
class Corrected:
    start: Start
    network: Networks
    cap: float = math.inf

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        chunks = _prepare([self.start], [inputs], self.network, -(-len(inputs) // _CACHED_ROWS))
        with torch.no_grad():
            outputs = torch.cat([guess + self.network(tamed) for guess, tamed in chunks], dim=2)
        return outputs.clamp(max=self.cap).cpu().numpy().ravel()


@dataclass(frozen=True)
class TrialData:
    """One trial's part in training. `record` gets the epoch and scores of each checkpoint."""

    contrast: Contrast
    start: Start
    fitting: Pairs
    validation: Pairs
    product_ratio: float
    record: Callable[[float, np.ndarray, np.ndarray], None]

    def check(self, network: Networks, rows_seen: int) -> np.ndarray:
        joint, product, gains = self._validate(network)
        cap = _highest_credible(joint)
        self.record(rows_seen / len(self.fitting.rows), joint.clip(max=cap), product.clip(max=cap))
        return gains

    def choose(self, network: Networks) -> LogRatio:
        joint, _, gains = self._validate(network)
        if not is_clear_gain(gains):
            return self.start
        return Corrected(self.start, network, _highest_credible(joint))

    def draw(
        self, count: int, n_joint: int, n_product: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Batches of joint rows, then product rows. Sharing their rows steadies the gradient."""
        pairs = self.fitting
        places = rng.integers(len(pairs.rows), size=(count, max(n_joint, n_product)))
        rows, product = pairs.rows[places], places[:, :n_product]
        donors = pairs.donors[product, rng.integers(pairs.donors.shape[1], size=product.shape)]
        sides = (
            np.hstack([rows[:, :n_joint], product]).ravel()
            for product in (rows[:, :n_product], donors)
        )
        return self.contrast.inputs(*sides)

    @cached_property
    def _baseline(self) -> np.ndarray:
        return row_losses(*self.validation.score(self.contrast, self.start), self.product_ratio)

    def _validate(self, network: Networks) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        joint, product = self.validation.score(self.contrast, Corrected(self.start, network))
        return joint, product, self._baseline - row_losses(joint, product, self.product_ratio)


def correct(learners: Sequence[TrialData], options: Options, run: Run) -> list[LogRatio]:
    """The networks train as one batch and stop together. A start stays unless its own is better."""
    rng, n_rows = run.generator("training"), min(len(learner.fitting.rows) for learner in learners)
    size = min(options.batch_size or n_rows, n_rows)
    n_product, steps = max(1, round(options.product_ratio * size)), 0
    n_inputs = max(len(learner.start.to_a) + learner.start.rank for learner in learners)
    networks = Networks.create(len(learners), (n_inputs, *options.hidden, 1), rng, run.device)
    batches = _batches(learners, networks, size, n_product, rng)
    signs = as_tensor(np.repeat([-1, 1], [size, n_product]), run.device)
    prior = signs * math.log(size / n_product)

    def batch_loss(networks: Networks) -> Tensor:
        nonlocal steps
        steps += 1
        guess, tamed = next(batches)
        return softplus(prior.addcmul(signs, guess + networks(tamed))).mean()

    def held_out_gain(networks: Networks) -> np.ndarray:
        gains = (
            learner.check(networks.member(i), steps * size) for i, learner in enumerate(learners)
        )
        return np.concatenate(list(gains))

    max_steps = math.ceil(options.epochs * max(n_rows / size, 4))
    schedule = Schedule(max_steps, _CHECK_STEPS, options.learning_rate, first_patience=8)
    best = train(networks, batch_loss, held_out_gain, schedule, run).networks
    return [
        learner.choose(best.member(i)) if best else learner.start
        for i, learner in enumerate(learners)
    ]


def _highest_credible(joint: np.ndarray) -> float:
    """A ratio that joint rows hardly ever reach is an extrapolation; one could rule the DV mean."""
    return float(np.quantile(joint, _CAP_QUANTILE))


def _batches(
    learners: Sequence[TrialData],
    networks: Networks,
    n_joint: int,
    n_product: int,
    rng: np.random.Generator,
) -> Iterator[tuple[Tensor, Tensor]]:
    """Several are made at once: small NumPy calls would keep other threads from the GIL."""
    count = max(1, _PREPARED_ROWS // (n_joint + n_product))
    while True:
        inputs = [learner.draw(count, n_joint, n_product, rng) for learner in learners]
        yield from _prepare([learner.start for learner in learners], inputs, networks, count)


def _prepare(
    starts: Sequence[Start], inputs: Sequence[np.ndarray], networks: Networks, n_chunks: int
) -> Iterator[tuple[Tensor, Tensor]]:
    """Each member's guess and features, in runs of rows. A start of lower rank leaves zeros."""
    first = networks.weights[0]
    guesses = np.array([start(rows)[None] for start, rows in zip(starts, inputs, strict=True)])
    features = np.zeros((len(starts), first.shape[2] - 1, guesses.shape[2]), dtype=np.float32)
    for member, start, rows, guess in zip(features, starts, inputs, guesses, strict=True):
        own = member[: len(start.to_a) + start.rank]
        np.concatenate([rows.T, start.surprises(rows).T, guess / 4], out=own)
    # Tails are reined in, and values of ordinary size left nearly as they are.
    tamed = 3 * np.arcsinh(features / 3)
    parts = (as_tensor(array, str(first.device)) for array in (guesses, tamed))
    return zip(*(part.tensor_split(n_chunks, dim=2) for part in parts), strict=True)

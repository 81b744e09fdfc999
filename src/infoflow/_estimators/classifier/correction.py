"""A network that adds to the start whatever validation rows show it to lack."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from infoflow._estimators.classifier.contrast import Contrast
from infoflow._estimators.classifier.options import Options
from infoflow._estimators.classifier.pairs import LogRatio, Pairs
from infoflow._estimators.classifier.start import Start, is_clear_gain, row_losses
from infoflow._learning.networks import Networks, as_tensor
from infoflow._learning.training import Schedule, train
from infoflow._runtime import Run

_CHECK_STEPS = 25
_CACHED_ROWS = 2048
_PREPARED_ROWS = 16_384
_CAP_QUANTILE = 0.99


@dataclass(frozen=True)
class Corrected:
    start: Start
    networks: Networks
    device: str
    cap: float = math.inf

    def prepare(self, inputs: np.ndarray, n_chunks: int) -> Iterator[tuple[Tensor, Tensor]]:
        """The start's guess and the network's features, for each of `n_chunks` runs of rows."""
        guess = self.start(inputs)
        features = np.vstack([inputs.T, self.start.surprises(inputs).T, guess / 4])
        # Tails are reined in, and values of ordinary size left nearly as they are.
        tamed = 3 * np.arcsinh(features / 3)
        parts = (as_tensor(it[None], self.device) for it in (guess[None], tamed))
        return zip(*(part.tensor_split(n_chunks, dim=2) for part in parts), strict=True)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        chunks = self.prepare(inputs, -(-len(inputs) // _CACHED_ROWS))
        with torch.no_grad():
            outputs = torch.cat([guess + self.networks(tamed) for guess, tamed in chunks], dim=2)
        return outputs.clamp(max=self.cap).cpu().numpy().ravel()


def correct(
    start: Start,
    contrast: Contrast,
    fitting: Pairs,
    validation: Pairs,
    options: Options,
    record: Callable[[float, np.ndarray, np.ndarray], None],
    run: Run,
) -> LogRatio:
    """Returns `start` itself unless a network is clearly better. `record` gets each checkpoint."""
    rng, n_rows, ratio = run.generator("training"), len(fitting.rows), options.product_ratio
    size = min(options.batch_size or n_rows, n_rows)
    n_inputs = len(start.to_a) + start.rank
    networks = Networks.create(1, (n_inputs, *options.hidden, 1), rng, run.device)
    model = Corrected(start, networks, run.device)
    baseline, steps = row_losses(*validation.score(contrast, start), ratio), 0
    n_product = max(1, round(ratio * size))
    batches = _batches(model, contrast, fitting, size, n_product, rng)
    signs = as_tensor(np.repeat([-1, 1], [size, n_product]), run.device)
    prior = signs * math.log(size / n_product)

    def batch_loss(networks: Networks) -> Tensor:
        nonlocal steps
        steps += 1
        guess, tamed = next(batches)
        return softplus(prior.addcmul(signs, guess + networks(tamed))).mean()

    def held_out_gain(networks: Networks) -> np.ndarray:
        joint, product = validation.score(contrast, replace(model, networks=networks))
        cap = _highest_credible(joint)
        record(steps * size / n_rows, joint.clip(max=cap), product.clip(max=cap))
        return baseline - row_losses(joint, product, ratio)

    max_steps = math.ceil(options.epochs * max(n_rows / size, 4))
    schedule = Schedule(max_steps, _CHECK_STEPS, options.learning_rate, first_patience=8)
    best = train(networks, batch_loss, held_out_gain, schedule, run).networks
    if best is None:
        return start
    model = replace(model, networks=best)
    joint, product = validation.score(contrast, model)
    if not is_clear_gain(baseline - row_losses(joint, product, ratio)):
        return start
    return replace(model, cap=_highest_credible(joint))


def _highest_credible(joint: np.ndarray) -> float:
    """A ratio that joint rows hardly ever reach is an extrapolation; one could rule the DV mean."""
    return float(np.quantile(joint, _CAP_QUANTILE))


def _batches(
    model: Corrected,
    contrast: Contrast,
    pairs: Pairs,
    n_joint: int,
    n_product: int,
    rng: np.random.Generator,
) -> Iterator[tuple[Tensor, Tensor]]:
    """Joint rows, then product rows. The classes share their rows, which steadies the gradient.

    Several batches are made at once: small NumPy calls would keep other trials from the GIL.
    """
    count = max(1, _PREPARED_ROWS // (n_joint + n_product))
    while True:
        places = rng.integers(len(pairs.rows), size=(count, max(n_joint, n_product)))
        rows, product = pairs.rows[places], places[:, :n_product]
        donors = pairs.donors[product, rng.integers(pairs.donors.shape[1], size=product.shape)]
        sides = (np.hstack([rows[:, :n_joint], it]).ravel() for it in (rows[:, :n_product], donors))
        yield from model.prepare(contrast.inputs(*sides), count)

"""A network that adds to the start whatever validation rows show it to lack."""

import math
from collections.abc import Callable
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
_CAP_QUANTILE = 0.99


@dataclass(frozen=True)
class Corrected:
    start: Start
    networks: Networks
    device: str
    cap: float = math.inf

    def forward(self, inputs: np.ndarray) -> Tensor:
        guess = self.start(inputs)
        features = np.vstack([inputs.T, self.start.surprises(inputs).T, guess / 4])
        # Tails are reined in, and values of ordinary size left nearly as they are.
        tamed = 3 * torch.asinh(as_tensor(features, self.device) / 3)
        return as_tensor(guess, self.device) + self.networks(tamed[None])[0, 0]

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        chunks = np.array_split(inputs, -(-len(inputs) // _CACHED_ROWS))
        with torch.no_grad():
            outputs = torch.cat([self.forward(chunk) for chunk in chunks])
        return outputs.clamp(max=self.cap).cpu().numpy()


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

    def batch_loss(networks: Networks) -> Tensor:
        nonlocal steps
        steps += 1
        rows, donors = _draw_batch(fitting, size, max(1, round(ratio * size)), rng)
        logits = replace(model, networks=networks).forward(contrast.inputs(rows, donors))
        logits = logits + math.log(size / (len(rows) - size))
        return (softplus(-logits[:size]).sum() + softplus(logits[size:]).sum()) / len(rows)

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


def _draw_batch(
    pairs: Pairs, n_joint: int, n_product: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Joint rows, then product rows. The classes share their rows, which steadies the gradient."""
    places = rng.integers(len(pairs.rows), size=max(n_joint, n_product))
    rows, product = pairs.rows[places], places[:n_product]
    donors = pairs.donors[product, rng.integers(pairs.donors.shape[1], size=n_product)]
    return np.r_[rows[:n_joint], rows[:n_product]], np.r_[rows[:n_joint], donors]

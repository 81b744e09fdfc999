"""A network that turns the start's normal noise into a mixture that varies with the features.

This module loads torch.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from infoflow._learning.networks import Networks, as_tensor
from infoflow._learning.training import Schedule, Trained, train
from infoflow._models.folds import Folds
from infoflow._models.likelihood import TAIL_WEIGHT, normal_log_likelihood, tail_likelihood
from infoflow._models.start import Start
from infoflow._models.targets import Targets
from infoflow._runtime import Run, single_threaded_torch

_CHECKED_ROWS = 10_000
_MOST_STORED_VALUES = 2e7
_CHUNK_ROWS = 2048


class _Observed(NamedTuple):
    """Standardised targets as tensors of (member, target, row)."""

    value: Tensor
    tail: Tensor
    low: Tensor | None = None
    high: Tensor | None = None


@dataclass(frozen=True)
class Correction:
    networks: Networks
    n_components: int
    late_gain: float
    steps: int

    def log_likelihood(self, fold: int, features: np.ndarray, residuals: Targets) -> np.ndarray:
        """One value per target and row, without the Jacobian."""
        with single_threaded_torch(), torch.no_grad():
            outputs = self._outputs(fold, features)
            observed = _Observed(*as_tensor(_pack(residuals), str(outputs.device))[:, None])
            return _log_likelihood(outputs, observed, self.n_components)[0].cpu().numpy()

    def moments(self, fold: int, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The location and scale of a correction that has one component."""
        with single_threaded_torch(), torch.no_grad():
            _, means, log_precisions = _components(self._outputs(fold, features), 1)
        return means[0, 0].cpu().numpy(), np.exp(-log_precisions[0, 0].cpu().numpy())

    def _outputs(self, fold: int, features: np.ndarray) -> Tensor:
        member = self.networks.member(fold)
        inputs = as_tensor(_squash(features), str(member.weights[0].device))[None]
        return torch.cat([member(chunk) for chunk in inputs.split(_CHUNK_ROWS, dim=2)], dim=2)


def fit_correction(
    features: np.ndarray,
    targets: Targets,
    allowed: np.ndarray,
    folds: Folds,
    start: Start,
    n_components: int,
    effort: float,
    run: Run,
) -> Correction | None:
    """Train one network per fold, side by side. None where held-out rows prefer the start."""
    affordable = int(_MOST_STORED_VALUES / (len(folds) * len(targets)))
    folds = folds.at_most(max(affordable, 20_000))
    with single_threaded_torch():
        trained = _train(features, targets, allowed, start, n_components, effort, folds, run)
    if trained.networks is None:
        return None
    return Correction(trained.networks, n_components, trained.late_gain, trained.steps)


def _train(
    features: np.ndarray,
    targets: Targets,
    allowed: np.ndarray,
    start: Start,
    n_components: int,
    effort: float,
    folds: Folds,
    run: Run,
) -> Trained:
    rng, rows = run.generator(), folds.rows()
    features, targets = features[:, rows], targets.take(rows)
    places = folds.renumbered()
    checked = _rectangle(places.at_most(_CHECKED_ROWS).held_out)
    training = _rectangle([places.training(fold) for fold in range(len(folds))])

    inputs = as_tensor(_squash(features).T, run.device)
    packed, baseline = [], []
    for fold in range(len(folds)):
        residuals = start.residuals(fold, features, targets)
        packed.append(as_tensor(_pack(residuals).transpose(2, 0, 1), run.device))
        baseline.append(normal_log_likelihood(residuals.take(checked[fold])).sum(axis=0))
    stored, members = torch.stack(packed), torch.arange(len(folds), device=run.device)[:, None]

    def score(networks: Networks, chosen: np.ndarray) -> Tensor:
        index = torch.from_numpy(chosen).to(run.device)
        observed = _Observed(*stored[members, index].permute(2, 0, 3, 1).contiguous())
        return _log_likelihood(networks(inputs[index].mT), observed, n_components).sum(dim=1)

    def held_out_gain(networks: Networks) -> np.ndarray:
        chunks = np.array_split(checked, 1 + checked.shape[1] // 512, axis=1)
        scores = torch.cat([score(networks, chunk) for chunk in chunks], dim=1)
        return scores.cpu().numpy() - baseline

    n_training = training.shape[1]
    batch_rows = int(np.clip(2.5 * math.sqrt(n_training), 64, 512)) // 16 * 16
    batches = _batches(training, batch_rows, rng)
    schedule = Schedule(
        max_steps=int(effort * np.clip(10 * math.sqrt(n_training), 300, 3000)),
        check_every=int(np.clip(n_training / batch_rows, 8, 50)),
        learning_rate=0.01,
        caution=min(1.0, max(8000 / n_training, 0.15)),
        tolerance=0.001 * math.sqrt(len(targets)),
    )
    networks = _create_networks(allowed, n_components, n_training, len(folds), rng, run.device)
    return train(
        networks, lambda nets: -score(nets, next(batches)).mean(), held_out_gain, schedule, run
    )


def _rectangle(parts: Sequence[np.ndarray]) -> np.ndarray:
    shortest = min(map(len, parts))
    return np.array([part[:shortest] for part in parts])


def _batches(rows: np.ndarray, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    size = min(size, rows.shape[1])
    while True:
        shuffled = rng.permuted(rows, axis=1)
        for first in range(0, rows.shape[1] - size + 1, size):
            yield shuffled[:, first : first + size]


def _create_networks(
    allowed: np.ndarray,
    n_components: int,
    n_rows: int,
    n_members: int,
    rng: np.random.Generator,
    device: str,
) -> Networks:
    n_targets, n_features = allowed.shape
    width = 32 if n_rows < 30_000 and n_targets <= 6 else 64
    sizes = [n_features, width, width, 3 * n_components * n_targets]
    masks = None if allowed.all() else _autoregressive_masks(allowed, sizes)
    networks = Networks.create(n_members, sizes, rng, device, masks)
    if n_components > 1:  # identical components would get identical gradients
        spread = np.repeat(np.linspace(-0.6, 0.6, n_components), n_targets)
        biases = networks.weights[-1][..., -1].view(n_members, 3, -1)
        biases[:, 1], biases[:, 2] = as_tensor(spread, device), 0.08
    return networks


def _autoregressive_masks(allowed: np.ndarray, sizes: list[int]) -> list[np.ndarray]:
    """Each target sees all that the one before it sees (Germain et al. 2015)."""
    n_seen = allowed.sum(axis=1)  # the features are in order of first use
    levels = np.unique(n_seen[n_seen > 0]) if n_seen.any() else np.zeros(1)
    width = sizes[1]
    # Half of the units go to the first level, which serves every target.
    shared = width // 2 if levels[0] == n_seen[0] and len(levels) > 1 else 0
    spread = np.linspace(int(shared > 0), len(levels), width - shared, endpoint=False).astype(int)
    units = np.r_[np.full(shared, levels[0]), levels[spread]]
    inputs = 1 + np.arange(sizes[0])
    gated, outputs = np.tile(units, 2)[:, None], np.tile(n_seen, sizes[-1] // len(n_seen))[:, None]
    between = [gated >= np.r_[units, 0]] * (len(sizes) - 3)
    return [gated >= np.r_[inputs, 0], *between, outputs >= np.r_[units, inputs, 0]]


def _squash(features: np.ndarray) -> np.ndarray:
    """Gated units extrapolate as polynomials, so far values are pulled in."""
    return features / (1 + (features / 5) ** 4) ** 0.25


def _pack(residuals: Targets) -> np.ndarray:
    ends = [residuals.low, residuals.high] if residuals.has_cells else []
    return np.array([residuals.value, tail_likelihood(residuals), *ends]).clip(-1e6, 1e6)


def _components(outputs: Tensor, n_components: int) -> tuple[Tensor, Tensor, Tensor]:
    """Weights, means and log precisions, each as (member, component, target, row)."""
    logits, means, log_precisions = outputs.unflatten(1, (3, n_components, -1)).unbind(dim=1)
    return logits.clamp(-20, 20).softmax(dim=1), means, log_precisions.clamp(-5, 7)


def _log_likelihood(outputs: Tensor, observed: _Observed, n_components: int) -> Tensor:
    weights, means, log_precisions = _components(outputs, n_components)
    precisions = log_precisions.exp()
    squares = ((observed.value[:, None] - means) * precisions).square().clamp(max=80)
    likelihoods = (log_precisions - 0.5 * (squares + math.log(2 * math.pi))).exp()
    if observed.low is not None and observed.high is not None:
        low, high = (
            ((end[:, None] - means) * precisions * 0.5**0.5).clamp(-7, 7)
            for end in (observed.low, observed.high)
        )
        # Taken in the upper tail, where erfc keeps its digits.
        side = torch.where(low + high > 0, 1.0, -1.0)
        masses = 0.5 * side * (torch.erfc(side * low) - torch.erfc(side * high))
        likelihoods = torch.where((observed.low < observed.high)[:, None], masses, likelihoods)
    return ((1 - TAIL_WEIGHT) * (weights * likelihoods).sum(dim=1) + observed.tail).log()

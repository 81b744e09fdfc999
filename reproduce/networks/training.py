"""The noisy 12-10-7-5-4-3-2 network, trained in stretches that end at each checkpoint."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

import infoflow as fl
from reproduce.job import Job
from reproduce.store import Numbers

TASK = fl.datasets.twelve_bit()
LAYERS = ("1", "2", "3", "4", "5")
# The epochs at which the authors' saved run is compared with ours.
COMPARED_EPOCHS = (1, 26, 72, 509, 10_000)
_WIDTHS = (12, 10, 7, 5, 4, 3)
_INPUTS, _LABELS = torch.tensor(TASK.inputs), torch.tensor(TASK.labels)


@dataclass(frozen=True)
class Recipe:
    orthonormal: bool = False
    sigma: float = 0.005
    learning_rate: float = 4e-4
    batch_size: int = 256
    n_training: int = 3277

    @property
    def name(self) -> str:
        return "orthonormal" if self.orthonormal else "plain"


@dataclass(frozen=True)
class Checkpoint:
    recipe: Recipe
    epoch: int
    state: Numbers

    @property
    def name(self) -> str:
        return f"twelve-bit-{self.recipe.name}-epoch{self.epoch}"

    def model(self, *, noisy: bool = True) -> nn.Module:
        model = _create_model(self.recipe.sigma if noisy else None)
        model.load_state_dict(_tensors(self.state["weights"]))
        return model


def checkpoint_epochs(job: Job) -> list[int]:
    last, count = job.sized(quick=(200, 6), paper=(10_000, 84))
    return sorted(
        {*fl.nn.log_steps(last, count), *(epoch for epoch in COMPARED_EPOCHS if epoch <= last)}
    )


def sparse_epochs(job: Job) -> set[int]:
    """Where the measurements that serve only for comparison are taken."""
    epochs = checkpoint_epochs(job)
    return {*epochs[::-6], *COMPARED_EPOCHS} & set(epochs)


def checkpoints(job: Job, recipe: Recipe) -> Iterator[Checkpoint]:
    previous = None
    for epoch in checkpoint_epochs(job):
        settings = asdict(recipe) | {"from": previous and previous.epoch, "to": epoch}
        name = Checkpoint(recipe, epoch, {}).name
        state = job.store.keep(name, settings, partial(_train, job, recipe, previous, epoch))
        previous = Checkpoint(recipe, epoch, state)
        yield previous


def _create_model(sigma: float | None) -> nn.Module:
    model = nn.Sequential()
    for name, shape in zip(LAYERS, pairwise(_WIDTHS), strict=True):
        model.add_module(name, nn.Sequential(nn.Linear(*shape), nn.Tanh()))
    model.add_module("output", nn.Linear(_WIDTHS[-1], 2))
    if sigma:
        fl.nn.add_noise(model, LAYERS, sigma=sigma)
    return model


def _train(job: Job, recipe: Recipe, start: Checkpoint | None, last: int) -> Numbers:
    """Both recipes get the same split, starting weights and batches."""
    torch.manual_seed(job.seed_for("twelve-bit split"))
    training, test = torch.randperm(len(_INPUTS)).split(recipe.n_training)
    model = start.model() if start else _create_model(recipe.sigma)
    optimiser = torch.optim.Adam(model.parameters(), lr=recipe.learning_rate, fused=True)
    if start:
        moments = dict(enumerate(map(_tensors, start.state["moments"])))
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    torch.manual_seed(job.seed_for("twelve-bit batches", last))
    for _ in range(start.epoch if start else 0, last):
        _train_epoch(model, optimiser, training, recipe)
    return _score(model, training, test) | {
        "weights": _lists(model.state_dict()),
        "moments": [_lists(state) for state in optimiser.state_dict()["state"].values()],
    }


def _train_epoch(
    model: nn.Module, optimiser: torch.optim.Optimizer, rows: Tensor, recipe: Recipe
) -> None:
    for batch in rows[torch.randperm(len(rows))].split(recipe.batch_size):
        optimiser.zero_grad()
        cross_entropy(model(_INPUTS[batch]), _LABELS[batch]).backward()
        optimiser.step()
        if recipe.orthonormal:
            fl.nn.orthonormality_step(model)


def _score(model: nn.Module, training: Tensor, test: Tensor) -> Numbers:
    logits = model(_INPUTS).detach()
    losses = cross_entropy(logits, _LABELS, reduction="none")
    return {
        "losses": {
            "training loss": losses[training].mean().item(),
            "test loss": losses[test].mean().item(),
        },
        "test_accuracy": (logits.argmax(1) == _LABELS)[test].float().mean().item(),
    }


def _lists(tensors: dict[str, Tensor]) -> Numbers:
    return {name: tensor.tolist() for name, tensor in tensors.items()}


def _tensors(lists: Numbers) -> dict[str, Tensor]:
    return {name: torch.tensor(values) for name, values in lists.items()}

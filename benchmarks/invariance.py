"""Hiding a nuisance with `InformationBound`, beside an MMD penalty and an adversary.

    python benchmarks/invariance.py digits table [--methods bound mmd adversary] [--seeds 5]
    python benchmarks/invariance.py tint digits_given tint_given --methods bound --weights 0 2

Every method trains in the manual's loop, over a range of weights. Readers are then trained afresh
on held-out rows, in three folds: a line, a Gaussian kernel and extra trees. The leak is the best
reader's balanced accuracy, or its R² for a continuous nuisance. With conditions, a reader also gets
them, and the leak is what it gains on a reader of the conditions alone.
"""

import argparse
import time
import warnings
from typing import NamedTuple

import numpy as np
import torch
from sklearn import datasets, ensemble, linear_model, svm
from sklearn.model_selection import KFold, cross_val_score
from statsmodels.datasets import fair
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

import infoflow as fl

STEPS, BATCH, WIDTH = 600, 256, 16
WEIGHTS = {"bound": [0, 0.3, 2], "mmd": [1, 3, 10, 30], "adversary": [1, 10]}


class Task(NamedTuple):
    x: Tensor
    y: Tensor
    s: Tensor
    n_training: int
    is_conditional: bool = False


def digits(is_continuous: bool, is_conditional: bool) -> Task:
    """Digits in one of two colours, or in a blend. With conditions, colour follows the digit."""
    x, y = map(torch.tensor, datasets.load_digits(return_X_y=True))
    tint = torch.rand(len(y))
    tint = 0.6 * tint + 0.4 * (y % 2) if is_conditional else tint
    s = tint if is_continuous else (tint > 0.5).long()
    x = torch.cat([x * (1 - s[:, None]), x * s[:, None]], dim=1).float() / 16
    return Task(x, y, s, 1200, is_conditional)


def table() -> Task:
    """Fair's (1978) survey of 6,366 married women: any affair, hiding who has children."""
    frame = fair.load_pandas().data
    x = torch.tensor(frame.drop(columns="affairs").to_numpy("float32"))
    y, s = (torch.tensor((frame[name] > 0).to_numpy("int64")) for name in ("affairs", "children"))
    rows = torch.randperm(len(y))
    return Task(((x - x.mean(0)) / x.std(0))[rows], y[rows], s[rows], 4200)


TASKS = {
    "digits": lambda: digits(False, False),
    "tint": lambda: digits(True, False),
    "digits_given": lambda: digits(False, True),
    "tint_given": lambda: digits(True, True),
    "table": table,
}


def standardised(t: Tensor) -> Tensor:
    return (t - t.mean(0)) / (t.var(0) + 1e-10).sqrt()


def mmd(t: Tensor, s: Tensor) -> Tensor:
    """Squared, by the mean of Gaussian kernels of three widths."""
    t = standardised(t)
    lengths = t.square().sum(1)
    squares = (lengths[:, None] + lengths - 2 * t @ t.T) / t.shape[1]
    signs = s / s.sum() - (1 - s) / (1 - s).sum()
    return signs @ sum(torch.exp(-squares / width) for width in (0.5, 2, 8)) @ signs / 3


def train(task: Task, method: str, weight: float) -> tuple[Tensor, Tensor]:
    """The held-out rows' representation, and their logits."""
    x, y, s, n_training, is_conditional = task
    n_classes = int(y.max()) + 1
    encoder = nn.Sequential(nn.Linear(x.shape[1], 64), nn.ReLU(), nn.Linear(64, WIDTH))
    head = nn.Linear(WIDTH, n_classes)
    s_dim = 1 if s.is_floating_point() else 2
    bound = fl.nn.InformationBound(WIDTH, s_dim, given_dim=n_classes * is_conditional)
    layers = nn.Linear(WIDTH, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 2)
    adversary = nn.Sequential(*layers)
    parameters = nn.ModuleList([encoder, head, bound, adversary]).parameters()
    optimiser = torch.optim.Adam(parameters, 3e-3, fused=True)
    for rows in torch.randint(n_training, (STEPS, BATCH)):
        t, given = encoder(x[rows]), y[rows] if is_conditional else None
        loss = cross_entropy(head(t), y[rows])
        if weight and method == "bound":
            value, critic_loss = bound.value_and_loss(t, s[rows], given=given)
            loss = loss + weight * value + critic_loss
        elif weight and method == "mmd":
            loss = loss + weight * mmd(t, s[rows])
        elif weight:  # by gradient reversal
            seen = standardised(t)
            reverse = (1 + weight) * seen.detach() - weight * seen
            loss = loss + cross_entropy(adversary(reverse), s[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    with torch.no_grad():
        t = encoder(x[n_training:])
        return t, head(t)


def best_reading(features: Tensor, s: Tensor) -> float:
    trees, balanced = {"n_estimators": 30, "min_samples_leaf": 5, "random_state": 0}, "balanced"
    if s.is_floating_point():
        readers = linear_model.Ridge(), svm.SVR(), ensemble.ExtraTreesRegressor(**trees)
    else:
        readers = (
            linear_model.LogisticRegression(class_weight=balanced),
            svm.SVC(class_weight=balanced),
            ensemble.ExtraTreesClassifier(class_weight=balanced, **trees),
        )
    folds = KFold(3, shuffle=True, random_state=0)
    options = {"cv": folds, "scoring": "r2" if s.is_floating_point() else "balanced_accuracy"}
    features = standardised(features).numpy()
    return max(cross_val_score(own, features, s.numpy(), **options).mean() for own in readers)


def judge(task: Task, t: Tensor, logits: Tensor) -> tuple[float, float]:
    y, s = task.y[task.n_training :], task.s[task.n_training :]
    accuracy = (logits.argmax(1) == y).float().mean().item()
    if not task.is_conditional:
        return accuracy, best_reading(t, s)
    known = one_hot(y).float()
    return accuracy, best_reading(torch.cat([t, known], dim=1), s) - best_reading(known, s)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--methods", nargs="+", choices=WEIGHTS, default=list(WEIGHTS))
    parser.add_argument("--weights", nargs="+", type=float)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    print("task          method     weight  accuracy (least)  leak (most)  CPU s")
    for name in options.tasks:
        for method in options.methods:
            for weight in options.weights or WEIGHTS[method]:
                runs, began = [], time.process_time()
                for seed in range(options.seeds):
                    torch.manual_seed(seed)
                    task = TASKS[name]()
                    runs.append(judge(task, *train(task, method, weight)))
                accuracies, leaks = np.transpose(runs)
                print(
                    f"{name:13} {method:10} {weight:6g}  {accuracies.mean():.3f} "
                    f"({accuracies.min():.3f})     {leaks.mean():.3f} ({leaks.max():.3f}) "
                    f"{(time.process_time() - began) / options.seeds:.1f}",
                    flush=True,
                )

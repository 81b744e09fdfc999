"""Estimators on tasks with known answers: the pictures of the guides."""

import argparse
import warnings
from pathlib import Path

import infoflow as fl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="for estimators.png and classifier-training.png")
folder = parser.parse_args().folder
warnings.simplefilter("ignore", fl.EstimationWarning)  # each is printed with its result


def save(axes, name):
    axes.figure.savefig(folder / name, dpi=100, bbox_inches="tight")


task = fl.datasets.synthetic(3000, family="wave", n_conditions=3, rng=0)
estimates = [
    fl.mutual_information(task.x, task.y, given=task.z, estimator=name, rng=0)
    for name in ("auto", "classifier", "ksg", "gaussian")
]
print(*estimates, f"The truth is {task.truth:.4f} nats.", sep="\n")

axes = fl.plot(estimates)
axes.axvline(task.truth, color="black", linestyle=":", label="truth")
axes.legend()
save(axes, "estimators.png")

task = fl.datasets.suite("sixteen")["sign_flip"](10_000, rng=0)
trained = fl.mutual_information(task.x, task.y, given=task.z, estimator="classifier", rng=0)
print(trained, f"The truth is {task.truth:.4f} nats.", sep="\n")
save(fl.plot(trained, kind="trace"), "classifier-training.png")

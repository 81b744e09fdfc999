"""One estimator on one draw of the Gaussian chain. Each published trial is a point of its own."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, fields
from functools import partial
from typing import Any, Literal

import numpy as np

import infoflow as fl
from reproduce.job import Job, Row
from reproduce.store import Numbers

BOUNDS = ("dv", "nwj", "ldr")
PUBLISHED_TRIALS = 20


@dataclass(frozen=True)
class Chain:
    """The arguments of `fl.datasets.gaussian_chain`; `draw` tells repeats apart."""

    n: int
    dim: int
    quantity: str = "x;y|z"
    sigma_y: float = 1.0
    rho: float = 0.0
    tanh: float | None = None
    draw: int = 0

    def task(self, job: Job) -> fl.datasets.Task:
        arguments = asdict(self)
        return fl.datasets.gaussian_chain(
            rng=job.seed_for("chain", arguments.pop("draw")), **arguments
        )


@dataclass(frozen=True)
class Method:
    """What is None is left to the estimator."""

    name: Literal["as published", "MI-Diff", "default", "auto"]
    k: int | None = None
    epochs: int | None = None
    tau: float | None = None

    @property
    def runs_by_trial(self) -> bool:
        return self.name in ("as published", "MI-Diff")

    def estimator(self) -> Any:
        options = {k: v for k, v in asdict(self).items() if k != "name" and v is not None}
        if self.name == "as published":
            return fl.Classifier.as_published(n_trials=1, **options)
        if self.name == "MI-Diff":
            return fl.MIDiff.as_published(n_trials=1, **options)
        return fl.Classifier(**options) if self.name == "default" else "auto"


Case = tuple[Chain, Method]
DEFAULT, AUTO = Method("default"), Method("auto")


def published(k: int = 2, tau: float | None = None) -> Method:
    return Method("as published", k=k, tau=tau)


def mi_diff(epochs: int = 300) -> Method:
    return Method("MI-Diff", epochs=epochs)


def run_cases(job: Job, cases: Iterable[Case]) -> list[Row]:
    """A row for each case: its settings, each bound's mean over trials, and the trials."""
    n_trials = job.trials(job.sized(quick=2, paper=PUBLISHED_TRIALS))
    counts = {case: n_trials if case[1].runs_by_trial else 1 for case in cases}
    pool = ThreadPoolExecutor(job.n_jobs)
    try:
        started = {
            case: [pool.submit(_point, job, case, trial) for trial in range(count)]
            for case, count in counts.items()
            if count
        }
        return [
            _row(case, [point.result() for point in points]) for case, points in started.items()
        ]
    finally:
        pool.shutdown(cancel_futures=True)


def estimate(job: Job, case: Case, seed: int) -> Numbers:
    chain, method = case
    task = chain.task(job)
    found = fl.mutual_information(
        task.x,
        task.y,
        given=task.z,
        estimator=method.estimator(),
        rng=seed,
        n_jobs=1,
        progress=False,
    ).to_dict()
    kept = ("estimator", "value", "alternatives", "trace", "warnings")
    return {"truth": task.truth} | {name: found[name] for name in kept}


def _point(job: Job, case: Case, trial: int) -> Numbers:
    chain, method = case
    name = f"chain-{_spell(chain)}-{_spell(method)}-trial{trial}"
    estimator = method.estimator()
    settings = asdict(chain) | ({} if estimator == "auto" else asdict(estimator))
    return job.store.keep(name, settings, partial(estimate, job, case, job.seed_for(name)))


def _spell(options: Chain | Method) -> str:
    """The fields that are not at their defaults, in characters that any file system takes."""
    values = (
        (field.name, getattr(options, field.name), field.default) for field in fields(options)
    )
    words = (
        value if isinstance(value, str) else f"{name}{value}"
        for name, value, default in values
        if value != default
    )
    return "-".join(words).translate(str.maketrans(" ;|,", "____"))


def _row(case: Case, points: list[Numbers]) -> Row:
    chain, method = case
    options = asdict(method)
    means = {
        bound: float(np.mean([point["alternatives"][bound] for point in points]))
        for bound in BOUNDS
        if bound in points[0]["alternatives"]
    }
    return {
        "method": options.pop("name"),
        **options,
        **asdict(chain),
        "truth": points[0]["truth"],
        "value": float(np.mean([point["value"] for point in points])),
        **means,
        "n_runs": len(points),
        "warned": any(point["warnings"] for point in points),
        "runs": points,
    }

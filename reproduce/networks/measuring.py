"""Information at the checkpoints of the 12-bit network, measured once for all experiments."""

from collections.abc import Collection
from typing import Literal

import infoflow as fl
from reproduce.job import Job, Row
from reproduce.networks.training import TASK, Checkpoint, Recipe, checkpoints
from reproduce.store import Numbers

Method = Literal["auto", "propagation"]
METHOD_NAMES = {"auto": "default", "propagation": "as published"}
_COLUMNS = ("step", "layer", "i_x", "i_y", "binned_entropy")
_BOUNDS = ("i_x_low", "i_x_high", "i_y_low", "i_y_high")


def history(
    job: Job, recipe: Recipe, method: Method, epochs: Collection[int] | None = None
) -> fl.InformationFlow:
    return fl.InformationFlow.concat(
        _flow(job, checkpoint, method)
        for checkpoint in checkpoints(job, recipe)
        if epochs is None or checkpoint.epoch in epochs
    )


def rows_of(flow: fl.InformationFlow, **labels: str) -> list[Row]:
    columns = _COLUMNS + (_BOUNDS if flow.estimator == "auto" else ())
    labels["method"] = METHOD_NAMES[flow.estimator]
    return [
        labels | {name: getattr(record, name) for name in columns} | dict(record.losses)
        for record in flow.records
    ]


def _flow(job: Job, checkpoint: Checkpoint, method: Method) -> fl.InformationFlow:
    name = f"{checkpoint.name}-{method}"
    saved = job.store.path(f"{name}.flow")

    def measure() -> Numbers:
        fl.nn.information_flow(
            checkpoint.model(),
            TASK.inputs,
            labels=TASK.labels,
            step=checkpoint.epoch,
            loss=checkpoint.state["losses"],
            method=method,
            rng=job.seed_for(name),
            n_jobs=1,
            progress=False,
        ).save(saved)
        return {"file": saved.name}

    job.store.keep(name, {"method": method}, measure)
    return fl.load(saved)

"""The directed-information graph of traffic detectors, from the user's file."""

import hashlib
from collections.abc import Sequence
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import polars
from matplotlib.figure import Figure

import infoflow as fl
from reproduce.classifier.cases import PUBLISHED_TRIALS
from reproduce.drawing import panels
from reproduce.job import Job, Outcome, Row
from reproduce.store import Numbers, Refusal

# The paper's Markov order l = 5 is the present and four lags.
_HISTORY: dict[str, Any] = {"lags": 4, "instantaneous": True, "nan_policy": "omit"}


def traffic(job: Job) -> Outcome:
    """Section IV-F: the traffic graph; it needs --data and --columns."""
    if job.data is None or len(set(job.columns)) < max(2, len(job.columns)):
        raise Refusal("traffic needs --data FILE.csv and --columns with two or more detectors.")
    frame = _read(job.data)
    settings = _HISTORY | {
        "sha256": hashlib.sha256(job.data.read_bytes()).hexdigest(),
        "columns": job.columns,
        "groups": job.groups,
    }
    saved = job.store.path("traffic-default.graph")
    job.store.keep("traffic-default", settings, partial(_save_graph, job, frame, saved))
    graph = fl.load(saved)
    links = permutations(range(len(job.columns)), 2)
    scaled, settings = _standardise(frame, job.columns), settings | {"standardised": True}
    rows = [
        _default_row(graph, link) | _published_row(job, scaled, link, settings) for link in links
    ]
    return Outcome({"traffic": _draw(rows)}, rows, {"steps": graph.n_samples})


def _read(path: Path) -> polars.DataFrame:
    try:
        return polars.read_csv(path, infer_schema_length=None)
    except (OSError, polars.exceptions.PolarsError) as error:
        raise Refusal(f"{path} cannot be read as CSV: {error}") from None


def _standardise(frame: polars.DataFrame, columns: Sequence[str]) -> polars.DataFrame:
    """Raw counts start the published network beyond its clipping, where it has no gradient."""
    numeric = (polars.col(name) for name in columns if frame[name].dtype.is_numeric())
    return frame.with_columns((counts - counts.mean()) / counts.std() for counts in numeric)


def _save_graph(job: Job, frame: polars.DataFrame, path: Path) -> Numbers:
    fl.directed_information_graph(
        frame,
        columns=list(job.columns),
        groups=job.groups,
        rng=job.seed_for("traffic"),
        n_jobs=1,
        **_HISTORY,
    ).save(path)
    return {"file": path.name}


def _default_row(graph: fl.InformationGraph, link: tuple[int, int]) -> Row:
    return {
        "source": graph.nodes[link[0]],
        "target": graph.nodes[link[1]],
        "default": float(graph.values[link]),
        "adjusted_pvalue": float(graph.adjusted_pvalues[link]),
    }


def _published_row(
    job: Job, frame: polars.DataFrame, link: tuple[int, int], settings: Numbers
) -> Row:
    n_trials = job.trials(job.sized(quick=2, paper=PUBLISHED_TRIALS))
    names = [f"traffic-{link[0]}-to-{link[1]}-trial{trial}" for trial in range(n_trials)]
    trials = [
        job.store.keep(name, settings, partial(_published_trial, job, frame, link, name))
        for name in names
    ]
    bounds = trials[0] if trials else ()
    return {bound: float(np.mean([trial[bound] for trial in trials])) for bound in bounds}


def _published_trial(
    job: Job, frame: polars.DataFrame, link: tuple[int, int], name: str
) -> Numbers:
    source, target = (job.columns[place] for place in link)
    found = fl.directed_information(
        source,
        target,
        given=[column for column in job.columns if column not in (source, target)],
        data=frame,
        groups=job.groups,
        estimator=fl.Classifier.as_published(n_trials=1),
        rng=job.seed_for(name),
        n_jobs=1,
        progress=False,
        **_HISTORY,
    )
    return dict(found.alternatives)


def _draw(rows: list[Row]) -> Figure:
    figure, (ax,) = panels(width=7)
    names = {"ldr": "as published, LDR", "dv": "as published, DV", "default": "default"}
    places = np.arange(len(rows))
    for shift, key in enumerate(key for key in names if key in rows[0]):
        ax.barh(places + 0.27 * (shift - 1), [row[key] for row in rows], 0.27, label=names[key])
    ax.set_yticks(places, [f"{row['source']} → {row['target']}" for row in rows], parse_math=False)
    ax.invert_yaxis()
    ax.set(xlabel="Directed information (nats per step)", title="Traffic, Markov order 5")
    figure.legend(loc="outside lower center", ncols=3)
    return figure

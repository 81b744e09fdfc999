"""The front door for a graph of directed information."""

import itertools
import os
import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from infoflow._errors import EstimationWarning, require_choice, require_count, require_positive
from infoflow._estimators import Estimator, resolve_estimator
from infoflow._inputs import DiscreteSpec, NanPolicy
from infoflow._results import InformationGraph, emit_warnings
from infoflow._runtime import Progress, Run, Seed, TaskExecutor, single_threaded_blas
from infoflow._runtime.checkpoint import Checkpoint, Key, digest
from infoflow._series.assembly import assemble
from infoflow._series.corrections import (
    CORRECTIONS,
    Correction,
    adjust,
    fewest_resamples,
    resolution_warnings,
)
from infoflow._series.detrending import AdjustFor
from infoflow._series.history import History
from infoflow._series.links import Links
from infoflow._series.order import Lags, choose_history, require_lags
from infoflow._series.pruning import needs_pruning, survey
from infoflow._series.recording import Reading, Recording

_MOST_IN_A_SMALL_GRAPH = 4
_BEYOND_DOUBT = 1e-6


def directed_information_graph(
    data: Any,
    *,
    lags: Lags,
    columns: Any = None,
    instantaneous: bool = False,
    groups: Any = None,
    time: Any = None,
    adjust_for: AdjustFor = None,
    alpha: float = 0.05,
    correction: Correction = "bh",
    n_resamples: int | None = None,
    prune: bool = True,
    checkpoint: str | os.PathLike[str] | None = None,
    estimator: str | Estimator = "auto",
    discrete: DiscreteSpec = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
    n_jobs: int = -1,
    device: str = "auto",
    executor: TaskExecutor | None = None,
    progress: Progress = "auto",
) -> InformationGraph:
    """Measure and test the link between every ordered pair of series, given all the others.

    A link is a cause only if no series outside `data` drives both of its ends.

    Args:
        data: A frame, a mapping from labels to columns, or a 2-D array; one row per step. A 3-D
            array is trials × time × series.
        columns: The series. By default, every column but dates, `groups` and `time`.
        lags, instantaneous, groups, time, adjust_for: As in `directed_information`.
        alpha: The level at which a link is kept.
        correction: "bh" holds the expected share of false links among those kept to `alpha`;
            "holm" holds the chance of any false link to it; "none" tests each link alone.
        n_resamples: For tests that resample. The default is enough for the correction.
        prune: Where the other series have more than 10 lagged columns, condition each link on
            those that predict either of its ends. False conditions on all.
        checkpoint: A file that keeps finished work. The same call then carries on from it.
        nan_policy: "raise" on a missing value, or "omit" each step whose lags include one.
        estimator, discrete, rng, n_jobs, device, executor, progress: As in `mutual_information`.

    Raises:
        InputError: The data or an argument cannot be used, or the checkpoint is of another call.

    Warns:
        EstimationWarning: Of trends, cycles, gaps, and data that may not support a link's figures.

    >>> from infoflow import datasets
    >>> network = datasets.autoregressive_network(1000, n_series=3, n_links=2, rng=0)
    >>> graph = directed_information_graph(network.data, lags=2, rng=0)
    >>> bool((graph.adjacency == network.adjacency).all())
    True
    """
    require_lags(lags, instantaneous)
    settings = _check_settings(alpha, correction, n_resamples, prune)
    named = resolve_estimator(estimator)
    settings |= {} if named is None else named._settings()
    run = Run.start(rng, n_jobs, device, executor, progress)
    with single_threaded_blas():
        recording = Reading(data, groups, time, discrete, nan_policy, adjust_for).nodes(columns)
        nodes = {key: column.name for key, (column,) in recording.series.items()}
        recording = replace(recording, series=dict(sorted(recording.series.items())))
        if lags != "auto":  # so that a call which cannot run leaves no checkpoint behind
            History.of(recording, lags, instantaneous, nodes)
        fewest = fewest_resamples(len(nodes) * (len(nodes) - 1), alpha, correction)
        early = recording.warnings + resolution_warnings(n_resamples, fewest)
        for message in early:  # while there is still time to stop
            warnings.warn(message, EstimationWarning, stacklevel=2)
        identity = _identity(recording, lags, instantaneous, named) | settings
        store = Checkpoint(checkpoint, identity, run, seed_is_fixed=rng is not None)
        history, notes = choose_history(lags, recording, instantaneous, sorted(nodes), store.run)
        surveys = _survey_all(history, store) if prune and needs_pruning(history) else None
        links = Links(history, surveys, named, n_resamples, 2 * fewest + 1)
        found = _measure_all(links, settings, store)
    graph = assemble(
        found,
        nodes,
        history,
        history.settings(lags) | settings,
        notes,
        identity["estimator"],
        store.run.seed,
    )
    emit_warnings(graph)
    return replace(graph, warnings=early + graph.warnings)


def _check_settings(
    alpha: float, correction: Correction, n_resamples: int | None, prune: bool
) -> dict[str, Any]:
    require_positive("alpha", alpha, below=1)
    require_choice("correction", correction, CORRECTIONS)
    require_choice("prune", prune, (True, False))
    if n_resamples is not None:
        require_count("n_resamples", n_resamples)
    return {
        "alpha": float(alpha),
        "correction": correction,
        "n_resamples": n_resamples and int(n_resamples),
        "prune": prune,
    }


def _identity(
    recording: Recording, lags: Lags, instantaneous: bool, estimator: Estimator | None
) -> dict[str, Any]:
    columns = [column for (column,) in recording.series.values()]
    labels = np.array([(key, str(column.nominal)) for key, (column,) in recording.series.items()])
    return {
        "kind": "graph",
        "data": digest([labels, recording.age, *(column.values for column in columns)]),
        "lags": lags if lags == "auto" else int(lags),
        "instantaneous": instantaneous,
        "estimator": "auto" if estimator is None else estimator._name,
        **({"adjust_for": recording.adjusted_for} if recording.adjusted_for else {}),
    }


def _survey_all(history: History, store: Checkpoint) -> dict[str, Any]:
    keys = list(history.recording.series)
    surveys = store.map(partial(survey, history), [(key,) for key in keys], "Choosing conditions")
    return dict(zip(keys, surveys, strict=True))


def _measure_all(links: Links, settings: dict[str, Any], store: Checkpoint) -> dict[Key, Any]:
    series = links.history.recording.series
    pairs: list[Key] = list(itertools.permutations(series, 2))
    found = dict(zip(pairs, store.map(links.measure, pairs, "Testing links"), strict=True))
    adjusted = adjust(np.array([link["pvalue"] for link in found.values()]), settings["correction"])
    for link, pvalue in zip(found.values(), adjusted, strict=True):
        link["adjusted_pvalue"] = pvalue
    if links.estimator is None:
        chosen = [
            pair
            for pair in pairs
            if _deserves_networks(found[pair], len(series), settings["alpha"])
        ]
        for pair, figures in zip(chosen, store.map(links.refine, chosen, "Refining"), strict=True):
            found[pair] |= figures
    return found


def _deserves_networks(link: dict[str, Any], n_series: int, alpha: float) -> bool:
    """A significant link of a small graph, or a sure one of which regressions see nothing."""
    if link["estimator"] != "density" or link["adjusted_pvalue"] > alpha:
        return False
    unseen = link["adjusted_pvalue"] < _BEYOND_DOUBT and link["value"] < link["stderr"]
    return n_series <= _MOST_IN_A_SMALL_GRAPH or unseen

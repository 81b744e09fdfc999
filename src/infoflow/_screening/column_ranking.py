"""The front door for which columns matter for a target."""

import os
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from infoflow._core import resolve_estimator
from infoflow._errors import InputError, require_choice, require_count
from infoflow._estimators import Estimator
from infoflow._independence.links import LinkMeter
from infoflow._independence.multiplicity import Correction, adjust
from infoflow._inputs import DiscreteSpec, Missing, NanPolicy, Rows, Serial
from infoflow._measures.preparation import with_gaps_noted
from infoflow._results import Ranking, emit_warnings
from infoflow._runtime import Progress, Run, Seed, TaskExecutor, single_threaded_blas
from infoflow._screening.associations import (
    Associations,
    decision_settings,
    discrete_entropy,
    shared_fields,
)
from infoflow._screening.forward_selection import select_forward
from infoflow._screening.usable_columns import read_usable_columns

Method = Literal["marginal", "forward"]
METHODS = ("marginal", "forward")


def rank(
    data: Any,
    *,
    target: Any,
    columns: Any = None,
    given: Any = None,
    method: Method = "marginal",
    max_features: int | None = None,
    alpha: float = 0.05,
    correction: Correction = "bh",
    groups: Any = None,
    weights: Any = None,
    serial: Serial = "auto",
    checkpoint: str | os.PathLike[str] | None = None,
    estimator: str | Estimator = "auto",
    discrete: DiscreteSpec = None,
    missing: Missing = "auto",
    nan_policy: NanPolicy = "keep",
    rng: Seed = None,
    n_jobs: int = -1,
    device: str = "auto",
    executor: TaskExecutor | None = None,
    progress: Progress = "auto",
) -> Ranking:
    """How much each column of a table tells about a target, best first.

    Text, categories, dates and gaps are taken as they come. IDs and constants are skipped.

    Args:
        data: A data frame, a mapping from labels to columns, or a 2-D array, whose labels are
            its positions.
        target: A label, a list of labels for one vector target, or values with one row per row.
        columns: The labels to rank; by default all. The target and the conditions never are.
        given: Conditions, in the forms of `target`. Each value is then what a column adds to them.
        method: "marginal" measures each column by itself. "forward" adds, one at a time, the
            column that tells most beyond those chosen, and stops when none is significant.
        max_features: With "forward", stop after this many.
        alpha: The level at which a corrected p-value is significant.
        correction: "bh" limits the share of false discoveries, "holm" the chance of any, and
            "none" neither. "forward" always multiplies by the number of candidates (Bonferroni).
        groups, weights, serial: As in `mutual_information`. "auto" looks for series pair by pair.
            A column that `groups` or `weights` names is not ranked.
        checkpoint: A file that keeps finished work, from which the same call carries on.
        estimator: As in `mutual_information`, whose value each column gets.
        nan_policy: With "keep", a column's gap is a value of its own. "omit" drops that row for
            that column only. Either drops a row whose target or condition is not known. "raise"
            refuses any gap.
        discrete, missing, rng, n_jobs, device, executor, progress: As in `mutual_information`.

    Returns:
        A `Ranking`. With "forward" it holds the chosen columns in the order chosen.

    Raises:
        InputError: The data or an argument cannot be used.

    Example:
        >>> import numpy as np
        >>> a, b, c = np.random.default_rng(0).normal(size=(3, 1000))
        >>> found = rank({"a": a, "b": b, "y": b**2 + c}, target="y", rng=0)
        >>> found.features, found.selected
        (('b', 'a'), ('b',))

    References:
        Kraskov, Stögbauer and Grassberger (2004), Estimating mutual information. Ross (2014),
        Mutual information between discrete and continuous data sets. Benjamini and Hochberg
        (1995), Controlling the false discovery rate.
    """
    require_choice("method", method, METHODS)
    if max_features is not None:
        require_count("max_features", max_features)
        if method != "forward":
            raise InputError("max_features needs method='forward' (--method forward)")
    settings = decision_settings(alpha, correction) | {"method": method}
    named, run = resolve_estimator(estimator), Run.start(rng, n_jobs, device, executor, progress)
    roles = {"target": target, "given": given}
    rows = Rows(groups, weights, serial)
    table = read_usable_columns(
        data, columns, roles, discrete, nan_policy, rows, missing, checkpoint is not None
    )
    associations = Associations(table, LinkMeter(named))
    store = associations.open_checkpoint(checkpoint, {"method": method}, run, rng is not None)

    with single_threaded_blas():
        if method == "forward":
            most = min(max_features or len(table.columns), len(table.columns))
            chosen = select_forward(associations, most, alpha, store)
            features, found = list(chosen), [own for own, _ in chosen.values()]
            adjusted = [pvalue for _, pvalue in chosen.values()]
            settings |= {"correction": "bonferroni", "max_features": max_features}
        else:
            pairs = [(feature,) for feature in table.columns]
            measured = zip(associations.measure_all(pairs, store, "Ranking"), pairs, strict=True)
            ordered = sorted(measured, key=lambda own: (-own[0].value, own[0].pvalue, own[1]))
            features, found = [pair[0] for _, pair in ordered], [own for own, _ in ordered]
            adjusted = adjust(np.array([own.pvalue for own in found]), correction).tolist()
    entropy = discrete_entropy(table.target, table.design)
    entropies = np.full(len(features), entropy)
    for place, own in enumerate(found):
        if own.n_samples < table.design.n_rows and not np.isnan(entropy):
            step = replace(associations, chosen=tuple(features[: place * (method == "forward")]))
            entropies[place] = step.entropy_of((features[place],), table.target)
    ranking = Ranking(
        features=tuple(features),
        values=np.array([own.value for own in found]),
        lows=np.array([own.low for own in found]),
        highs=np.array([own.high for own in found]),
        pvalues=np.array([own.pvalue for own in found]),
        adjusted_pvalues=np.array(adjusted),
        row_counts=np.array([own.n_samples for own in found]),
        correlations=np.array([own.correlation for own in found]),
        target_entropy=entropy,
        share_entropies=entropies,
        seed=store.run.seed,
        **shared_fields(associations, [(name,) for name in features], found, settings),
    )
    ranking = with_gaps_noted(ranking, table.all_columns)
    emit_warnings(ranking)
    return ranking

"""The front door for which pairs of columns depend on each other."""

import os
from itertools import combinations
from typing import Any

import numpy as np

from infoflow._core import Sources, resolve_estimator
from infoflow._estimators import Estimator
from infoflow._independence.links import LinkMeter
from infoflow._independence.multiplicity import Correction, adjust
from infoflow._inputs import DiscreteSpec, Missing, NanPolicy, Rows, Serial
from infoflow._inputs.limits import MATRIX_COLUMNS
from infoflow._inputs.reading import count_columns
from infoflow._measures.preparation import with_gaps_noted
from infoflow._results import InformationMatrix, emit_warnings
from infoflow._runtime import (
    Progress,
    Run,
    Seed,
    TaskExecutor,
    require_memory,
    single_threaded_blas,
)
from infoflow._screening.associations import (
    Associations,
    decision_settings,
    discrete_entropy,
    shared_fields,
)
from infoflow._screening.usable_columns import read_usable_columns

_BYTES_PER_PAIR, _BYTES_PER_CELL = 1000, 40


def pairwise(
    data: Any,
    *,
    columns: Any = None,
    given: Any = None,
    alpha: float = 0.05,
    correction: Correction = "bh",
    groups: Any = None,
    weights: Any = None,
    serial: Serial = "auto",
    checkpoint: str | os.PathLike[str] | None = None,
    estimator: str | Estimator = "auto",
    discrete: DiscreteSpec = None,
    missing: Missing = "auto",
    nan_policy: NanPolicy = "omit",
    rng: Seed = None,
    n_jobs: int = -1,
    device: str = "auto",
    executor: TaskExecutor | None = None,
    progress: Progress = "auto",
) -> InformationMatrix:
    """The mutual information of every pair of a table's columns, with intervals and p-values.

    Args:
        data, columns: As in `rank`.
        given: Conditions for every pair, or "rest" to condition each pair on all other columns,
            which gives the dependence graph. For a column of that name, pass ["rest"].
        alpha, correction, groups, weights, serial, checkpoint, estimator: As in `rank`.
        nan_policy: As in `rank`. The default is "omit", as gaps that columns share would link them.
        discrete, missing, rng, n_jobs, device, executor, progress: As in `mutual_information`.

    Returns:
        An `InformationMatrix`, whose arrays are symmetric and in the order of the columns.

    Raises:
        InputError: The data or an argument cannot be used.

    Example:
        >>> import numpy as np
        >>> a, b, c = np.random.default_rng(0).normal(size=(3, 500)).cumsum(axis=0)
        >>> len(pairwise({"a": a, "b": b, "c": c}, rng=0).edges)
        3
        >>> sorted(pairwise({"a": a, "b": b, "c": c}, given="rest", rng=0).edges)
        [('a', 'b'), ('b', 'c')]

    References:
        Linfoot (1957), An informational measure of correlation. Lauritzen (1996), Graphical
        models.
    """
    is_rest = isinstance(given, str) and given == "rest"
    settings = decision_settings(alpha, correction) | {"given_rest": is_rest}
    named, run = resolve_estimator(estimator), Run.start(rng, n_jobs, device, executor, progress)
    roles = {"given": None if is_rest else given}
    MATRIX_COLUMNS.check(count_columns(data, columns), "the table has")
    rows = Rows(groups, weights, serial)
    table = read_usable_columns(
        data, columns, roles, discrete, nan_policy, rows, missing, checkpoint is not None
    )
    nodes = tuple(table.columns)
    require_memory(
        len(nodes) * (len(nodes) * _BYTES_PER_PAIR // 2 + table.design.n_rows * _BYTES_PER_CELL),
        f"all pairs of {len(nodes):,} columns of {table.design.n_rows:,} rows",
        "Name fewer columns, use a random subset of the rows, or allow more memory.",
    )
    rest = tuple(sorted(nodes)) if is_rest and len(nodes) > 2 else ()
    associations = Associations(
        table, LinkMeter(named), rest, Sources.REST if rest else Sources.ONE
    )
    store = associations.open_checkpoint(checkpoint, {"given_rest": is_rest}, run, rng is not None)

    pairs = list(combinations(sorted(nodes), 2))
    with single_threaded_blas():
        found = associations.measure_all(pairs, store, "Measuring pairs")
    places = {node: place for place, node in enumerate(nodes)}
    rows, others = np.array([[places[node] for node in pair] for pair in pairs]).T

    def symmetric(figures: Any, diagonal: float) -> np.ndarray:
        matrix = np.full((len(nodes), len(nodes)), diagonal)
        matrix[rows, others] = matrix[others, rows] = figures
        return matrix

    values, lows, highs, pvalues, row_counts = np.array([own[:5] for own in found]).T
    entropies = np.array([discrete_entropy((c,), table.design) for c in table.columns.values()])
    by_pair = None
    for pair, own in zip(pairs, found, strict=True):
        for source, told in (pair, pair[::-1]) if own.n_samples < table.design.n_rows else ():
            if not np.isnan(entropies[places[told]]):
                by_pair = np.tile(entropies, (len(nodes), 1)) if by_pair is None else by_pair
                entropy = associations.entropy_of(pair, (table.columns[told],))
                by_pair[places[source], places[told]] = entropy
    matrix = InformationMatrix(
        nodes=nodes,
        values=symmetric(values, 0.0),
        lows=symmetric(lows, 0.0),
        highs=symmetric(highs, 0.0),
        pvalues=symmetric(pvalues, 1.0),
        adjusted_pvalues=symmetric(adjust(pvalues, correction), 1.0),
        row_counts=symmetric(row_counts, 0),
        correlations=symmetric([own.correlation for own in found], np.nan),
        entropies=entropies,
        share_entropies=by_pair,
        seed=store.run.seed,
        **shared_fields(associations, pairs, found, settings),
    )
    matrix = with_gaps_noted(matrix, table.all_columns)
    emit_warnings(matrix)
    return matrix

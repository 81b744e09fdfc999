"""What a probe reads: the layers' outputs beside the labels, for whole rows or for tokens."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from infoflow._errors import InputError
from infoflow._inputs import Column, Variable, joint_states
from infoflow._runtime import Run
from infoflow.nn._activations import Reader
from infoflow.nn._examples import joined_labels
from infoflow.nn._labels import ignored, read_labels
from infoflow.nn._modules import find_layers
from infoflow.nn._pooling import Pool, choose_pools
from infoflow.nn._sites import Site
from infoflow.nn._tokens import (
    NEXT_TOKEN,
    Grid,
    has_steps,
    means_next_token,
    sample_tokens,
    token_sites,
)

_ROLES = ("labels", "given")
_FEWEST_SEQUENCES = 5


@dataclass(frozen=True)
class ProbeData:
    """Each array and column has a row for each input, or for each token that was sampled."""

    arrays: dict[str, np.ndarray]
    pools: dict[str, str]
    labels: Variable
    given: Variable
    groups: np.ndarray | None
    settings: dict[str, Any]


def given_layers(model: torch.nn.Module, given: Any) -> dict[str, torch.nn.Module]:
    """A name may end in "#2", for the second call of a module that runs several times."""
    return find_layers(model, given.partition("#")[0]) if isinstance(given, str) else {}


def given_sites(reader: Reader, given: Any, modules: Iterable[str]) -> list[Site]:
    sites = [site for site in reader.sites if site.call[0] in modules]
    named = [site for site in sites if "#" not in given or site.name == given]
    if sites and not named:
        raise InputError(f"there is no layer {given!r}; its calls are {[s.name for s in sites]}")
    return named


def read_probe_data(
    reader: Reader,
    beside: Mapping[str, Any],
    pool: Pool,
    required: list[Site],
    max_tokens: int,
    run: Run,
) -> ProbeData:
    """`beside` has the labels, given and groups as passed. Only `required` layers must fit them."""
    labels, first = beside["labels"], reader.tapped.examples
    if labels is None and first.labels is None:
        raise InputError("probe needs labels: pass labels=, or batches that come with theirs")
    if isinstance(labels, str) and labels != NEXT_TOKEN:
        raise InputError(f"labels must be an array or {NEXT_TOKEN!r}, not {labels!r}")
    if labels is None and means_next_token(reader.tapped.model, first):
        labels = NEXT_TOKEN
    passed = first.labels if labels is None else labels
    grid = labels if isinstance(labels, str) else Grid.of(passed, "labels")
    if sites := token_sites(reader, grid, pool, required):
        reader.sites = sites
        return _of_tokens(reader, None if labels is None else grid, beside, max_tokens, run)
    return _of_rows(reader, beside, pool, run)


def _of_rows(reader: Reader, beside: Mapping[str, Any], pool: Pool, run: Run) -> ProbeData:
    pools = choose_pools(reader.sites, pool)
    arrays, n_rows = reader.pooled(pools, run), reader.n_done
    if beside["labels"] is None:
        y = read_labels(joined_labels(reader.labels), "labels", None, n_rows)
    else:
        y = read_labels(beside["labels"], "labels", reader.source, n_rows)
    z, members = (_beside(reader, beside, role) for role in ("given", "groups"))
    gaps = ignored(y)
    if (gaps.any(axis=0) != gaps.all(axis=0)).any():
        raise InputError(
            "labels has -100 in a part of some rows, as labels for tokens do, but no layer that "
            "is read has a step for each of its columns"
        )
    order = reader.source.order(n_rows)
    rows = order[~ignored(y + z)[:, order].any(axis=0)]
    if not len(rows):
        raise InputError("every row is labelled -100")
    if not np.array_equal(rows, np.arange(n_rows)):
        arrays = {name: arrays.pop(name)[rows] for name in list(arrays)}
    groups = joint_states(_taken(members, rows), len(rows)) if members else None
    settings: dict[str, Any] = {"pool": pool or "none"}
    settings |= {} if groups is None else {"n_groups": len(np.unique(groups))}
    settings |= {"n_unlabelled": n_rows - len(rows)} if len(rows) < n_rows else {}
    return ProbeData(arrays, pools, _taken(y, rows), _taken(z, rows), groups, settings)


def _of_tokens(
    reader: Reader, labels: Any, beside: Mapping[str, Any], max_tokens: int, run: Run
) -> ProbeData:
    grids = {"labels": labels}
    given = Grid.of(beside["given"], "given")
    if given and (given.lengths is not None or has_steps(reader.sites[0], given, reader, False)):
        grids["given"] = given
    tokens = sample_tokens(reader, grids, max_tokens, run)
    z = tokens.values.get("given") or _taken(_beside(reader, beside, "given"), tokens.rows)
    members = _beside(reader, beside, "groups")
    groups = joint_states(members, reader.n_done) if members else np.arange(reader.n_done)
    settings = {
        "pool": "tokens",
        "n_tokens": tokens.n_labelled,
        "n_sequences": len(tokens.labelled_rows),
    }
    settings |= {"n_groups": len(np.unique(groups[tokens.labelled_rows]))} if members else {}
    y = tokens.values["labels"]
    y = (replace(y[0], name=NEXT_TOKEN),) if labels == NEXT_TOKEN else y
    codes = np.unique(groups[tokens.rows], return_inverse=True)[1]
    if not members and codes.max() + 1 < _FEWEST_SEQUENCES:
        raise InputError(
            f"each sequence is held out whole, so labels for tokens need at least "
            f"{_FEWEST_SEQUENCES} sequences, not {codes.max() + 1}. Cut a long text into pieces."
        )
    return ProbeData(tokens.arrays, dict.fromkeys(tokens.arrays, "tokens"), y, z, codes, settings)


def _beside(reader: Reader, beside: Mapping[str, Any], role: str) -> Variable:
    source = beside[role]
    if source is None or (isinstance(source, list | tuple) and not source):
        return ()
    return read_labels(source, role, reader.source, reader.n_done)


def _taken(columns: Variable, rows: np.ndarray) -> Variable:
    return tuple(column.take(rows) for column in columns)


def declared_kinds(discrete: Any) -> dict[str, bool]:
    """Whether the labels and the conditions are classes, where the user has said."""
    if isinstance(discrete, bool | np.bool_):
        return dict.fromkeys(_ROLES, bool(discrete))
    if isinstance(discrete, Mapping):
        kinds = dict(discrete)
    elif isinstance(discrete, str) or not isinstance(discrete, Iterable):
        kinds = {} if discrete is None else {discrete: True}
    else:
        kinds = dict.fromkeys(discrete, True)
    if not kinds.keys() <= set(_ROLES):
        raise InputError(f"discrete must be True, False, 'labels' or 'given', not {discrete!r}")
    return kinds


def typed(column: Column, is_class: bool | None, of_tokens: bool) -> Column:
    """Unless it is declared, whole numbers are classes if they are few, or the tags of tokens."""
    if column.is_text and is_class is False:
        raise InputError(f"{column.name} holds text, so it cannot be continuous")
    if is_class is None:
        may_be_class = column.is_discrete or of_tokens
        is_class = column.nominal or (may_be_class and not (column.values % 1).any())
    return replace(column, nominal=bool(is_class))

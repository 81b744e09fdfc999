"""The links that a graph measures: all, but for those that the user rules out."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from infoflow._errors import InputError
from infoflow._inputs import find_label


def allowed_links(nodes: Mapping[str, str], targets: Any, forbidden: Any) -> list[tuple[str, str]]:
    """As sorted (source, target) keys. `nodes` maps each key to its name, in the user's order."""
    keys, names = list(nodes), list(nodes.values())

    def key_of(label: Any, keyword: str) -> str:
        try:
            return keys[find_label(str(label), names)]
        except InputError as error:
            raise InputError(f"{keyword}= must name series of the graph: {error}") from None

    ends = keys
    if targets is not None:
        is_one = isinstance(targets, str) or not isinstance(targets, Iterable)
        ends = [key_of(label, "targets") for label in ([targets] if is_one else targets)]
    barred = {
        (key_of(source, "forbidden"), key_of(target, "forbidden"))
        for source, target in as_pairs(forbidden, names)
    }
    links = [
        link
        for link in itertools.permutations(sorted(keys), 2)
        if link[1] in ends and link not in barred
    ]
    if not links:
        raise InputError("targets= and forbidden= leave no link to measure")
    return links


def as_pairs(forbidden: Any, names: list[str]) -> list[Any]:
    if forbidden is None:
        return []
    advice = (
        "forbidden must be a list of (source, target) pairs, or a boolean array of shape "
        f"({len(names)}, {len(names)}) indexed [source, target]"
    )
    try:
        is_list = not hasattr(forbidden, "shape") and not isinstance(forbidden, str)
        table = np.array(list(forbidden) if is_list else forbidden, dtype=object)
    except (TypeError, ValueError):
        raise InputError(advice) from None
    if not table.size:
        return []
    if all(isinstance(cell, bool | np.bool_) for cell in table.flat):
        if table.shape != (len(names),) * 2:
            raise InputError(f"{advice}; it has shape {table.shape}")
        return [(names[i], names[j]) for i, j in np.argwhere(table.astype(bool))]
    if table.ndim != 2 or table.shape[1] != 2:
        raise InputError(advice)
    return table.tolist()

"""Steps on graphs. In each array, [i, j] alone is an arrow i → j, and with [j, i] an open link."""

from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np

Triple = tuple[int, int, int]


def colliders(dag: np.ndarray, parent: int, child: int) -> list[int]:
    """The child's other parents that are not linked to this one."""
    found = dag[:, child] & ~dag[parent] & ~dag[:, parent]
    return [own for own in np.flatnonzero(found).tolist() if own != parent]


def leads_to(arrows: np.ndarray, start: int, end: int) -> bool:
    found = arrows[start].copy()
    while (more := arrows[found].any(axis=0) & ~found).any():
        found |= more
    return bool(found[end])


def implied_arrows(
    graph: np.ndarray, is_passage: Callable[[int, int, int], bool]
) -> Iterator[tuple[int, int, int | None]]:
    """Open links that the rules of Meek (1995) orient, one at a time, as `graph` then stands.

    Each comes as (tail, head, witness). The other way would make a new collider with the witness,
    or with None a cycle. `is_passage(a, c, b)` says whether a – c – b is known to be no collider.
    """
    for tail, head in np.argwhere(graph & graph.T).tolist():
        if not (graph[tail, head] and graph[head, tail]):
            continue
        if leads_to(graph & ~graph.T, tail, head):
            yield tail, head, None
            continue
        triples = _passages(graph, tail, head)
        if (found := next((own for own in triples if is_passage(*own)), None)) is not None:
            yield tail, head, found[0]


def _passages(graph: np.ndarray, tail: int, head: int) -> Iterator[Triple]:
    """The unshielded triples through `tail` that head → tail would turn into colliders."""
    arrows, linked = graph & ~graph.T, graph | graph.T
    for other in np.flatnonzero(arrows[:, tail] & ~linked[head]).tolist():
        yield other, tail, head
    # With head → tail, whatever leads to head and is linked to tail must point at tail too.
    earlier = [own for own in np.flatnonzero(linked[tail]).tolist() if own != head]
    earlier = [own for own in earlier if leads_to(arrows, own, head)]
    for first, second in combinations([*earlier, head], 2):
        if not linked[first, second]:
            yield first, tail, second

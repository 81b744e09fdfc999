"""A search over the orders of the columns (Andrews et al. 2023), each of which gives a graph."""

from typing import Any

import numpy as np

from infoflow._core.scores import LocalScores, bends, curves, line, rank_line
from infoflow._discovery.candidates import Candidates
from infoflow._discovery.graphs import leads_to
from infoflow._runtime import Run, stream
from infoflow._runtime.checkpoint import Key

# The functions of parents and of their child. Only the first and the last score every graph with
# the same colliders alike. The others also read the shape of the noise, which may mislead them.
VIEWS = {
    "bends": (bends, bends),
    "curves": (curves, line),
    "curves of ranks": (curves, rank_line),
    "lines": (line, line),
}
_N_STARTS = 3
# Scores that differ by less are equal but for rounding.
_TIE = 1e-3


def propose(candidates: Candidates, allowed: np.ndarray, key: Key, run: Run) -> dict[str, Any]:
    """The best order in one view, each node's likely parents, and the merit of that order.

    Merit is the same measure for all views: the fewest links (Raskutti and Uhler 2018).
    """
    n_nodes, sources = candidates.n_nodes, range(candidates.n_sources)
    owners = np.array([own for own in sources for _ in candidates.columns(own)])
    columns = [column for own in sources for column in candidates.columns(own)]
    offered = np.vstack([allowed, np.ones((len(columns) - n_nodes, n_nodes), dtype=bool)])
    search, judge = (
        OrderSearch(LocalScores(columns, candidates.design, *VIEWS[view]), offered, n_nodes)
        for view in (key[0], "bends")
    )
    orders = []
    for start in range(_N_STARTS):  # the same starts for every seed, so that graphs vary less
        run.report(start / _N_STARTS)
        orders.append(search.improve(stream(start).permutation(n_nodes).tolist()))
    order = max(orders, key=lambda own: round(search.total(own) / _TIE))
    parents, judged = search.parents(order), judge.parents(order)
    likely = [sorted({int(owners[own]) for own in parents[n] | judged[n]}) for n in range(n_nodes)]
    return {
        "order": _with_knowledge(order, likely, allowed),
        "parents": likely,
        "n_links": sum(map(len, judged.values())),
        "score": round(judge.total(order) / _TIE),
    }


def _with_knowledge(order: list[int], parents: list[list[int]], allowed: np.ndarray) -> list[int]:
    """The same graph in an order that leaves room for the links which may run only one way."""
    before = np.zeros_like(allowed)
    for node, own in enumerate(parents):
        before[[parent for parent in own if parent < len(order)], node] = True
    for first, second in np.argwhere(allowed & ~allowed.T):
        before[first, second] |= not leads_to(before, second, first)
    left, found = list(order), []
    while left:
        found.append(node := next(own for own in left if not before[left, own].any()))
        left.remove(node)
    return found


class OrderSearch:
    """`allowed[i, j]` says whether column i may be a parent of j. Only `nodes` get parents."""

    def __init__(self, scores: LocalScores, allowed: np.ndarray, n_nodes: int) -> None:
        self._scores, self._n_nodes = scores, n_nodes
        self._allowed = [frozenset(np.flatnonzero(own).tolist()) for own in allowed.T]
        self._past = frozenset(range(n_nodes, len(allowed)))
        self._pruned: dict[tuple[int, frozenset[int]], tuple[frozenset[int], float]] = {}

    def improve(self, order: list[int]) -> list[int]:
        """Moves each column to its best place, until none moves."""
        while True:
            start = order
            for node in start:
                order = self._with_best_place(order, node)
            if order is start:
                return order

    def parents(self, order: list[int]) -> dict[int, frozenset[int]]:
        return {node: self._select(node, order[:place])[0] for place, node in enumerate(order)}

    def total(self, order: list[int]) -> float:
        return sum(self._select(node, order[:place])[1] for place, node in enumerate(order))

    def _with_best_place(self, order: list[int], node: int) -> list[int]:
        others = [own for own in order if own != node]
        totals = np.array([self._select(node, others[:place])[1] for place in range(len(order))])
        # What each other column loses when the node moves from before it to after it.
        losses = [
            self._select(own, [*others[:place], node])[1] - self._select(own, others[:place])[1]
            for place, own in enumerate(others)
        ]
        totals[1:] -= np.cumsum(losses)
        best = int(np.argmax(totals > totals.max() - _TIE))
        if totals[best] < totals[order.index(node)] + _TIE:
            return order
        return [*others[:best], node, *others[best:]]

    def _select(self, node: int, before: list[int]) -> tuple[frozenset[int], float]:
        """The parents among earlier columns, by growing and then shrinking, and their score."""
        offered, parents = self._past.union(before) & self._allowed[node], frozenset[int]()
        while True:
            best = next((c for c in self._scores.additions(node, parents) if c in offered), None)
            if best is None:
                break
            parents |= {best}
        if (node, parents) not in self._pruned:
            self._pruned[node, parents] = self._shrunk(node, parents)
        return self._pruned[node, parents]

    def _shrunk(self, node: int, parents: frozenset[int]) -> tuple[frozenset[int], float]:
        options = [parents, *(parents - {own} for own in sorted(parents))]
        best = max(options, key=lambda own: self._scores.score(node, own))
        return (
            (best, self._scores.score(node, best)) if best is parents else self._shrunk(node, best)
        )

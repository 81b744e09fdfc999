"""Which links get an arrow, and why. The order that found the links is itself no reason."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from infoflow._discovery.candidates import Candidates
from infoflow._discovery.graphs import colliders, implied_arrows, leads_to
from infoflow._discovery.knowledge import Knowledge
from infoflow._runtime import Run
from infoflow._runtime.checkpoint import Key

# The level at which the middle of a triple must be seen to make, or to carry, a dependence.
_TRIPLE_LEVEL = 0.01
# The noise must pass its check at the first level in one direction, and fail at the second in the
# other. Two directions that are about as good, or as bad, then seldom give an arrow.
_NOISE_PASSES, _NOISE_FAILS = 0.05, 0.001
# An arrow is given up when this many other parents have failed to confirm it.
_MOST_PARTNERS = 3


def orient(
    candidates: Candidates,
    knowledge: Knowledge,
    order: Sequence[int],
    dag: np.ndarray,
    pvalues: np.ndarray,
    key: Key,
    run: Run,
) -> list[tuple[int, int, str]]:
    """Each arrow within a step, as (tail, head, reason). The arrays are indexed by sources."""
    arrows = _Arrows(candidates, knowledge, order, dag, run)
    links = np.argwhere(dag[: candidates.n_nodes]).tolist()
    links.sort(key=lambda link: pvalues[*link])  # so that the clearest links win any conflict
    for tail, head in links:
        arrows.from_knowledge(tail, head)
    for place, (tail, head) in enumerate(links):
        run.report(place / len(links) / 2)
        arrows.from_collider(tail, head, pvalues[:, head])
    arrows.follow()
    for place, (tail, head) in enumerate(links):
        run.report((1 + place / len(links)) / 2)
        arrows.from_noise(tail, head)
    return arrows.found


class _Arrows:
    def __init__(
        self,
        candidates: Candidates,
        knowledge: Knowledge,
        order: Sequence[int],
        dag: np.ndarray,
        run: Run,
    ) -> None:
        self.found: list[tuple[int, int, str]] = []
        self._candidates, self._knowledge, self._dag = candidates, knowledge, dag
        self._run, n_nodes = Run(run.seed, device=run.device), candidates.n_nodes
        self._places = {node: place for place, node in enumerate(order)}
        self._graph = dag.copy()
        self._graph[:n_nodes, :n_nodes] |= dag[:n_nodes, :n_nodes].T
        self._passages: dict[tuple[frozenset[int], int], bool] = {}

    def from_knowledge(self, tail: int, head: int) -> None:
        if self._knowledge.by_tiers[head, tail]:
            self._add(tail, head, "tiers: the source is in an earlier tier")
        elif self._knowledge.forbidden[head, tail]:
            self._add(tail, head, "knowledge: the other direction is forbidden")

    def from_collider(self, tail: int, head: int, pvalues: np.ndarray) -> None:
        partners = sorted(colliders(self._dag, tail, head), key=pvalues.__getitem__)
        for other in partners[:_MOST_PARTNERS]:
            if not self._is_open(tail, head):
                return
            first, last = self._in_order(tail, other)
            given = self._parents(last) | self._parents(head) | {head}
            if self._are_dependent(first, last, given):
                names = [self._candidates.name(own) for own in (first, last, head)]
                reason = "collider: {} and {} depend on each other only once {} is known"
                for own in (tail, other):
                    self._add(own, head, reason.format(*names))

    def from_noise(self, tail: int, head: int) -> None:
        """Hoyer et al. (2009) for noise that is added, and Immer et al. (2023) for scaled noise."""
        if not self._is_open(tail, head):
            return
        given, ways = self._parents(head) - {tail}, [(tail, head), (head, tail)]
        # Each end is fitted on the past of both.
        given |= {own for own in self._parents(tail) if own >= self._candidates.n_nodes}
        checks = np.array([self._candidates.noise_pvalues(*w, given, self._run) for w in ways])
        for kind, way in product(range(2), range(2)):
            if checks[way, kind] > _NOISE_PASSES and checks[1 - way, kind] < _NOISE_FAILS:
                if not self._may_lack_parents(*ways[1 - way], given):
                    cause, effect = map(self._candidates.name, ways[way])
                    reason = f"noise: {effect} is a function of {cause} with independent noise"
                    self._add(*ways[way], f"{reason}, and not the reverse")
                    self.follow()
                return

    def _may_lack_parents(self, cause: int, effect: int, given: set[int]) -> bool:
        """Whether a direction has failed only for want of a third node that is linked to both."""
        linked = self._graph[cause] | self._graph[:, cause]
        more = given.union(np.flatnonzero(self._graph[:, effect] & linked).tolist())
        if more == given:
            return False
        return not self._candidates.noise_pvalues(cause, effect, more, self._run)[1] < _NOISE_FAILS

    def follow(self) -> None:
        n_before = -1
        while n_before < len(self.found):
            n_before = len(self.found)
            for tail, head, witness in implied_arrows(self._graph, self._is_passage):
                made = "cycle"
                if witness is not None:
                    made = f"collider with {self._candidates.name(witness)} that the data deny"
                self._add(tail, head, f"follows: the other direction would make a {made}")

    def _is_passage(self, one: int, middle: int, other: int) -> bool:
        """Whether the ends depend on each other until the middle is known."""
        if self._dag[one, middle] and self._dag[other, middle]:
            return False
        if (key := (frozenset((one, other)), middle)) not in self._passages:
            first, last = self._in_order(one, other)
            self._passages[key] = self._are_dependent(first, last, self._parents(last) - {middle})
        return self._passages[key]

    def _are_dependent(self, first: int, last: int, given: set[int]) -> bool:
        """Of two sources with no link. Where none was allowed, their independence is not known."""
        n_nodes, allowed = self._candidates.n_nodes, self._knowledge.allowed
        if last >= n_nodes or not (first >= n_nodes or allowed[first, last]):
            return False
        given = given - {first, last}
        return self._candidates.pvalue(first, last, given, self._run) <= _TRIPLE_LEVEL

    def _in_order(self, *sources: int) -> list[int]:
        return sorted(sources, key=lambda own: self._places.get(own, -1))

    def _parents(self, node: int) -> set[int]:
        return set(np.flatnonzero(self._dag[:, node]).tolist())

    def _is_open(self, tail: int, head: int) -> bool:
        return bool(self._graph[tail, head] and self._graph[head, tail])

    def _add(self, tail: int, head: int, reason: str) -> None:
        if self._is_open(tail, head) and not leads_to(self._graph & ~self._graph.T, head, tail):
            self._graph[head, tail] = False
            self.found.append((tail, head, reason))

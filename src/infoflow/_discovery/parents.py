"""Given an order, the model's test decides each node's parents among the sources before it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from infoflow._discovery.candidates import Candidates
from infoflow._independence.links import Link
from infoflow._runtime import Run
from infoflow._runtime.checkpoint import Key


@dataclass(frozen=True)
class ParentSearch:
    """Each task's key is the number of its target, and its output is JSON values."""

    candidates: Candidates
    allowed: np.ndarray
    order: Sequence[int]
    proposed: Sequence[Sequence[int]]
    alpha: float

    def sources(self, target: int) -> list[int]:
        """A past that is forbidden is still searched, as it may be needed as a condition."""
        n_nodes, earlier = self.candidates.n_nodes, self.order[: self.order.index(target)]
        pasts = range(n_nodes, self.candidates.n_sources)
        return sorted(own for own in earlier if self.allowed[own, target]) + [
            own for own in pasts if own != target + n_nodes
        ]

    def test(self, key: Key, run: Run) -> dict[str, Any]:
        """The sources that the target's fit holds, and each source's p-value given the others."""
        target = int(key[0])
        sources, seed_only = self.sources(target), Run(run.seed, device=run.device)
        given = frozenset(self.proposed[target]).intersection(sources)
        known: dict[tuple[int, frozenset[int]], float] = {}

        def pvalue(source: int) -> float:
            if (source, given) not in known:
                run.report(len(known) / (2 * len(sources)))
                known[source, given] = self.candidates.pvalue(source, target, given, seed_only)
            return known[source, given]

        # A missed source joins only on evidence that is clear among so many. None joins twice.
        strict, tried = self.alpha / self.candidates.n_nodes**2, set[int]()
        while True:
            weakest = max(sorted(given), key=pvalue, default=None)
            if weakest is not None and pvalue(weakest) > self.alpha:
                given -= {weakest}
                continue
            left = [own for own in sources if own not in given and own not in tried]
            strongest = min(left, key=pvalue, default=None)
            if strongest is None or pvalue(strongest) > strict:
                return {"given": sorted(given), "pvalues": [pvalue(own) for own in sources]}
            given |= {strongest}
            tried.add(strongest)

    def measure(
        self, given: Sequence[Sequence[int]], dag: np.ndarray, key: Key, run: Run
    ) -> list[Link]:
        """The target's links, each given the conditions of its test."""
        target, found = int(key[0]), list[Link]()
        for source in (sources := np.flatnonzero(dag[:, target]).tolist()):
            run.report(len(found) / len(sources))
            seed_only = Run(run.seed, device=run.device)
            found.append(self.candidates.link(source, target, given[target], seed_only))
        return found

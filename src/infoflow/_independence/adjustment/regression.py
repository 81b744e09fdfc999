"""Least squares on the conditions, with regressors added until the residuals ask for no more.

A model made to predict leaves out weak terms, and whatever it leaves in both X and Y looks like
dependence. Here both sides share all regressors, and a term is taken on slight evidence: a
needless one costs only a degree of freedom.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from infoflow._independence.adjustment.merit import Judge
from infoflow._independence.adjustment.proposals import Proposal, Proposer
from infoflow._independence.adjustment.shapes import curve, rank_scores
from infoflow._independence.adjustment.span import Span

_ROUNDS, _RIDGE_ROUNDS = 14, 3
_MOST_RIDGES = 3
_URGENT = 3.0
_MOST_CURVED = 400
_MOST_CELLS = 1e8
_MOST_SCREENED = 8


class Regression:
    """`caution` is the evidence, in standard errors, that a group with no rivals must show."""

    def __init__(self, proposer: Proposer, caution: float) -> None:
        n_features, n_rows = proposer.features.shape
        curved = min(_MOST_CURVED, max(40, int(_MOST_CELLS / n_rows)))
        self.span = Span(n_rows, max(min(n_rows // 2, 1 + n_features + curved), 1))
        self.proposer, self.caution = proposer, caution
        self.has_all_lines = self.ran_out = False
        self._taken: set[tuple[object, ...]] = set()
        self._involved: dict[int, None] = {}  # the features that curve, in the order found

    def take(self, regressors: np.ndarray) -> bool:
        """Add them whatever the evidence, if they leave a fair share of the room."""
        if len(regressors) > 0.8 * self.span.room:
            return False
        self.span.add(self.span.novelty(regressors))
        return True

    def take_lines(self) -> None:
        self.has_all_lines = self.take(self.proposer.features)

    def grow(self, targets: np.ndarray, ridges: bool = False) -> None:
        """With `ridges`, also search for curves along weighted sums of the features."""
        if not len(self.proposer.features) or not len(targets):
            return
        centred = _leading(_unit(targets - targets.mean(axis=1, keepdims=True)))
        n_searches = _RIDGE_ROUNDS if ridges else 0
        for turn in range(_ROUNDS):
            residuals = self.span.residual(targets)
            leading = _leading(_unit(residuals))
            narrow = list(self._narrow(centred, leading))
            if ridges and not turn:
                narrow += self.proposer.ridges(centred[-_MOST_RIDGES:])
            if self._admit(narrow, residuals):
                continue
            broad = list(self._broad(leading))
            if n_searches > 0:
                broad += self.proposer.ridges(leading[-_MOST_RIDGES:])
                n_searches -= 1
            if not self._admit(broad, residuals):
                return

    def follow_fits(self, fits: np.ndarray, targets: np.ndarray) -> None:
        """Offer curves in fitted values, which is how a bent scale or a bounded range shows."""
        varying = fits[np.ptp(fits, axis=1) > 1e-9][:_MOST_SCREENED]
        proposals = [
            Proposal(("fit", self.span.rank, index, count), curve(scores, count), 1)
            for index, scores in enumerate(rank_scores(varying))
            for count in (0, 4, 10)
        ]
        self._admit(proposals, self.span.residual(targets))

    def _narrow(self, targets: np.ndarray, residuals: np.ndarray) -> Iterator[Proposal]:
        if not self.has_all_lines:
            yield from self.proposer.lines(residuals)
        yield from self.proposer.curves(residuals)
        yield from self.proposer.surfaces(targets, residuals)

    def _broad(self, residuals: np.ndarray) -> Iterator[Proposal]:
        yield from self.proposer.sweeps(residuals, self.span.room)
        yield from self.proposer.volumes(list(self._involved))

    def _admit(self, proposals: Iterable[Proposal], residuals: np.ndarray) -> bool:
        """Take the most efficient first. A group that has since lost much of its use must wait."""
        fresh = [it for it in proposals if it.key not in self._taken]
        novel = [self.span.novelty(it.regressors) for it in fresh]
        judge, rank = Judge(residuals, self.span.freedom, self.caution), self.span.rank
        scores = list(map(judge, fresh, novel))
        wanted = [index for index, score in enumerate(scores) if score.merit > 0]
        for index in sorted(wanted, key=lambda index: -scores[index].efficiency):
            proposal, axes = fresh[index], self.span.novelty(novel[index])
            merit = judge(proposal, axes).merit
            if merit <= 0.7 * scores[index].merit:
                continue
            if len(axes) + proposal.n_tuned > self.span.room:
                self.ran_out |= merit > _URGENT
                continue
            self.span.add(axes)
            self.span.n_tuned += proposal.n_tuned
            self._taken.add(proposal.key)
            self._involved |= dict.fromkeys(proposal.involves)
            residuals = residuals - (residuals @ axes.T) @ axes
            judge = Judge(residuals, self.span.freedom, self.caution)
        return self.span.rank > rank


def _unit(values: np.ndarray) -> np.ndarray:
    return values / (values.std(axis=1, keepdims=True) + 1e-100)


def _leading(residuals: np.ndarray) -> np.ndarray:
    """Many residuals are screened through their main components, where shared misfit gathers."""
    if len(residuals) <= _MOST_SCREENED:
        return residuals
    axes = np.linalg.eigh(residuals @ residuals.T)[1][:, -_MOST_SCREENED:]
    return _unit(axes.T @ residuals)

"""Least squares on the conditions, with regressors added until the residuals ask for no more.

A model made to predict leaves out weak terms, and whatever it leaves in both X and Y looks like
dependence. Here both sides share all regressors, and a term is taken on slight evidence: a
needless one costs only a degree of freedom.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from infoflow._independence.adjustment.proposals import Proposal, Proposer
from infoflow._independence.adjustment.shapes import curve, rank_scores
from infoflow._independence.adjustment.span import Span

_ROUNDS = 8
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
        self.taken: list[tuple[object, ...]] = []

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
        targets = _unit(targets - targets.mean(axis=1, keepdims=True))
        for turn in range(_ROUNDS):
            residuals = self.span.residual(targets)
            proposals = list(self._propose(targets, _leading(_unit(residuals))))
            if ridges and turn < 3:
                whole, left = (targets, targets[:0]) if turn == 0 else (targets[:0], residuals)
                proposals += self.proposer.ridges(whole[:4], left[:4])
            if not self._admit(proposals, residuals):
                return

    def _propose(self, targets: np.ndarray, residuals: np.ndarray) -> Iterator[Proposal]:
        if not self.has_all_lines:
            yield from self.proposer.lines(residuals)
        yield from self.proposer.curves(residuals)
        yield from self.proposer.surfaces(residuals)
        yield from self.proposer.volumes(self._involved())

    def follow_fits(self, fits: np.ndarray, targets: np.ndarray) -> None:
        """Offer curves in fitted values, which is how a bent scale or a bounded range shows."""
        varying = fits[np.ptp(fits, axis=1) > 1e-9][:_MOST_SCREENED]
        proposals = [
            Proposal(("fit", self.span.rank, index, count), curve(scores, count), 1)
            for index, scores in enumerate(rank_scores(varying))
            for count in (4, 10)
        ]
        self._admit(proposals, self.span.residual(targets))

    def _involved(self) -> list[int]:
        found: list[int] = []
        for kind, *details in self.taken:
            if kind in ("product", "surface"):
                found += details[0]  # type: ignore[arg-type]
            elif kind in ("square", "curve", "step"):
                found.append(details[0])  # type: ignore[arg-type]
        return list(dict.fromkeys(found))

    def _admit(self, proposals: Iterable[Proposal], residuals: np.ndarray) -> bool:
        """Take the best, and judge each of the others again on what is then left."""
        fresh = [it for it in proposals if it.key not in self.taken and len(it.regressors)]
        novel = [self.span.novelty(it.regressors) for it in fresh]
        merits = [self._merit(*pair, residuals) for pair in zip(fresh, novel, strict=True)]
        rank = self.span.rank
        for index in np.argsort(merits)[::-1]:
            if merits[index] <= 0:
                break
            proposal, axes = fresh[index], self.span.novelty(novel[index])
            merit = self._merit(proposal, axes, residuals)
            if merit <= max(0, merits[index] / 3) and self.span.rank > rank:
                continue
            if len(axes) + proposal.n_tuned > self.span.room:
                self.ran_out |= merit > 4
                continue
            self.span.add(axes)
            self.span.n_tuned += proposal.n_tuned
            self.taken.append(proposal.key)
            residuals = residuals - (residuals @ axes.T) @ axes
        return self.span.rank > rank

    def _merit(self, proposal: Proposal, axes: np.ndarray, residuals: np.ndarray) -> float:
        """Standard errors of evidence beyond what chance and `caution` account for."""
        if not len(axes):
            return -math.inf
        sizes = np.square(residuals).sum(axis=1) + 1e-20
        spent = len(axes) + 1.5 * proposal.n_tuned
        ratios = np.square(residuals @ axes.T).sum(axis=1) / sizes * self.span.freedom / spent
        single = _normal_score(float(ratios.max()), spent) - 0.5 * math.sqrt(math.log(len(ratios)))
        pooled = _normal_score(float(ratios.mean()), spent * min(len(ratios), 2))
        chance = math.sqrt(self.caution**2 + 1.5 * math.log(max(proposal.n_rivals, 1)))
        return max(single, pooled) - chance


def _normal_score(mean_square: float, freedom: float) -> float:
    """Wilson and Hilferty's cube root, which makes a chi-square nearly normal."""
    variance = 2 / (9 * freedom)
    return (math.cbrt(mean_square) - 1 + variance) / math.sqrt(variance)


def _unit(values: np.ndarray) -> np.ndarray:
    return values / (values.std(axis=1, keepdims=True) + 1e-100)


def _leading(residuals: np.ndarray) -> np.ndarray:
    """Many residuals are screened through their main components, where shared misfit gathers."""
    if len(residuals) <= _MOST_SCREENED:
        return residuals
    axes = np.linalg.eigh(residuals @ residuals.T)[1][:, -_MOST_SCREENED:]
    return _unit(axes.T @ residuals)

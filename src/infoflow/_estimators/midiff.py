"""The MI-Diff estimator: equations 8, 23 and 24 of Molavipour et al."""

from dataclasses import dataclass
from typing import Self

from infoflow._estimators.classifier.bounds import Trial
from infoflow._estimators.classifier.hyperparameters import FEWEST_ROWS, PUBLISHED, Options
from infoflow._estimators.classifier.summary import summarise
from infoflow._estimators.classifier.trials import free_k, prepare, run_trials
from infoflow._estimators.protocol import RawEstimate
from infoflow._inputs import Sample
from infoflow._runtime import Run


@dataclass(frozen=True, kw_only=True)
class MIDiff(Options):
    """I(X;Y,Z) − I(X;Z), each from a classifier that tells true rows from shuffled ones.

    It needs no neighbours, but the errors of two terms enter it. The options are those of
    `Classifier`, less `k`. The tuned schedule applies the same identity to residuals.

    References:
        Molavipour, Bassi and Skoglund (2020), Neural estimators for conditional mutual information
        using nearest neighbors sampling, arXiv 2006.07225.

    Example:
        >>> import infoflow as fl
        >>> task, estimator = fl.datasets.synthetic(2000, rng=0), MIDiff(n_trials=2)
        >>> found = fl.mutual_information(task.x, task.y, estimator=estimator, rng=0)
        >>> abs(found.value - task.truth) < 0.05
        True
    """

    _name = "midiff"

    @classmethod
    def as_published(cls, *, tau: float = 1e-4, n_trials: int = 20, epochs: int = 300) -> Self:
        """The paper's baseline: the network of `Classifier.as_published`, and the DV bound."""
        return cls(tau=tau, n_trials=n_trials, epochs=epochs, bound="dv", **PUBLISHED)

    def _fewest_rows(self, sample: Sample) -> int:
        return FEWEST_ROWS

    def _estimate(self, sample: Sample, run: Run) -> RawEstimate:
        whole, k = prepare(sample, self, run.part("prepare", 0, 0.2)), free_k(sample)
        y, z = whole.kept, whole.conditions
        first, second = run.part("trials", 0.2, 0.6), run.part("trials", 0.6, 1)
        added = run_trials(sample, whole.against(y, z), k, self, "Training I(X;Y,Z)", first)
        taken: list[Trial] = []
        if sample.z:
            taken = run_trials(sample, whole.against(z), k, self, "Training I(X;Z)", second)
        return summarise(added, taken, whole, self, sample.serial)

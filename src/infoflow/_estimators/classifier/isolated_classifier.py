"""The classifier estimator of Molavipour, Bassi and Skoglund (arXiv 2006.07225)."""

from dataclasses import dataclass, replace
from typing import Self

from infoflow._errors import require_count
from infoflow._estimators.ceiling import ceiling
from infoflow._estimators.classifier.hyperparameters import FEWEST_ROWS, PUBLISHED, Options
from infoflow._estimators.classifier.summary import summarise
from infoflow._estimators.classifier.trials import default_k, prepare, run_trials
from infoflow._estimators.protocol import RawEstimate
from infoflow._inputs import Sample
from infoflow._runtime import Run


@dataclass(frozen=True, kw_only=True)
class Classifier(Options):
    """Learns to tell true rows from rows whose x comes from a neighbour in z.

    The classifier's odds estimate p(x, y, z) / p(x|z) p(y, z), and held-out rows turn them into
    information. With no conditions it estimates plain mutual information. Where a network or a
    curve was needed, the result is marked as a lower estimate, and its interval is one-sided.

    Args:
        k: Neighbours per isolated row. The default is √n / 16, between 2 and 16, and 16
            with no conditions.
        tau: The output is clipped to [tau, 1 − tau], so no value exceeds about ln(1 / tau).
        n_trials: Classifiers to average, each trained on one half of the rows.
        bound: Which figure is the value: "ldr" (the mean log density ratio), "dv"
            (Donsker–Varadhan) or "nwj" (Nguyen–Wainwright–Jordan). `alternatives` has all three.
        hidden: The width of each hidden layer.
        epochs: Passes over the training rows. The tuned schedule may stop sooner.
        learning_rate: The optimiser's step size.
        batch_size: Rows per step; None takes them all.
        product_ratio: Product rows per joint row in training, b′ / b. The odds are corrected
            for it.
        schedule: "tuned" swaps residuals, starts from a Gaussian log ratio and stops early.
            "published" does none of that; see `as_published`.

    References:
        Molavipour, Bassi and Skoglund (2020), Neural estimators for conditional mutual information
        using nearest neighbors sampling, arXiv 2006.07225.

    Example:
        >>> import infoflow as fl
        >>> task, estimator = fl.datasets.synthetic(2000, rng=0), Classifier(n_trials=2)
        >>> found = fl.mutual_information(task.x, task.y, estimator=estimator, rng=0)
        >>> abs(found.value - task.truth) < 0.05
        True
    """

    _name = "classifier"

    k: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.k is not None:
            require_count("k", self.k)

    @classmethod
    def as_published(
        cls, *, k: int = 2, tau: float = 1e-4, n_trials: int = 20, epochs: int = 300
    ) -> Self:
        """The authors' schedule: raw inputs, two ReLU layers of 64, and full-batch Adam."""
        return cls(k=k, tau=tau, n_trials=n_trials, epochs=epochs, **PUBLISHED)

    def _fewest_rows(self, sample: Sample) -> int:
        return max(FEWEST_ROWS, 5 * (self.k or 0) + 5)

    def _estimate(self, sample: Sample, run: Run) -> RawEstimate:
        k = self.k or default_k(sample)
        contrast = prepare(sample, self, run.part("prepare", 0, 0.3))
        trials = run_trials(sample, contrast, k, self, "Training", run.part("trials", 0.3, 1))
        estimate = summarise(trials, (), contrast, self, sample.serial)
        if estimate.is_lower_estimate and estimate.interval is not None:
            most = max(ceiling(sample)[1], estimate.value)
            estimate = replace(estimate, interval=(estimate.interval[0], most))
        return replace(estimate, diagnostics={"k": k} | estimate.diagnostics)

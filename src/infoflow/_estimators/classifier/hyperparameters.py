"""The options that `Classifier` and `MIDiff` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from infoflow._errors import InputError, require_choice, require_count, require_positive
from infoflow._estimators.protocol import Estimator

BOUNDS = ("dv", "nwj", "ldr")
FEWEST_ROWS = 40
# The paper's text leaves most of these out; they are those of the authors' repository.
PUBLISHED: dict[str, Any] = {
    "schedule": "published",
    "hidden": (64, 64),
    "learning_rate": 2e-3,
    "batch_size": None,
}


@dataclass(frozen=True, kw_only=True)
class Options(Estimator):
    tau: float = 1e-5
    n_trials: int = 4
    bound: Literal["dv", "nwj", "ldr"] = "ldr"
    hidden: tuple[int, ...] = (32, 32)
    epochs: int = 100
    learning_rate: float = 0.01
    batch_size: int | None = 512
    product_ratio: float = 1.0
    schedule: Literal["tuned", "published"] = "tuned"

    def __post_init__(self) -> None:
        require_positive("tau", self.tau, below=0.5)
        require_count("n_trials", self.n_trials)
        require_choice("bound", self.bound, BOUNDS)
        require_count("epochs", self.epochs)
        require_positive("learning_rate", self.learning_rate)
        require_positive("product_ratio", self.product_ratio)
        require_choice("schedule", self.schedule, ("tuned", "published"))
        if self.batch_size is not None:
            require_count("batch_size", self.batch_size)
        if not isinstance(self.hidden, Sequence) or not self.hidden:
            raise InputError(f"hidden must list layer widths, like (64, 64), not {self.hidden!r}")
        for width in self.hidden:
            require_count("each width in hidden", width)
        object.__setattr__(self, "hidden", tuple(self.hidden))
        rarer = min(1, self.product_ratio) / (1 + self.product_ratio)
        if self.tau >= rarer:
            raise InputError(
                f"tau must be below {rarer:g}, the share of the smaller batch at "
                f"product_ratio={self.product_ratio:g}; it is {self.tau!r}"
            )

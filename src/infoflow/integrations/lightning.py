"""A Lightning callback that records information flow during training."""

from collections.abc import Iterable
from typing import Any, Literal

from infoflow._errors import InputError, require_count
from infoflow._results import InformationFlow
from infoflow._results.loading import from_dict
from infoflow._runtime import Seed, resolve_seed
from infoflow.nn import information_flow, log_steps

try:
    from lightning.pytorch import Callback, LightningModule, Trainer
except ImportError as error:
    raise ImportError("this needs Lightning: pip install lightning") from error

__all__ = ["InformationFlowCallback"]

_OPEN_ENDED = 10_000  # epochs to plan for when the trainer sets no limit


class InformationFlowCallback(Callback):
    """Calls `infoflow.nn.information_flow` on the module, whose `forward` must take `inputs`.

    The history is kept in checkpoints, so a resumed run continues it. Only the first process of
    a distributed run measures.

    Args:
        epochs: After how many finished epochs to measure, 0 being before training. By default 30
            log-spaced ones, and the end of training.

    The other arguments are those of `information_flow`. Every logged metric with "loss" in its
    name is kept with the step.
    """

    def __init__(
        self,
        inputs: Any,
        *,
        labels: Any = None,
        layers: str | Iterable[str] | None = None,
        epochs: Iterable[int] | None = None,
        method: Literal["auto", "propagation"] = "auto",
        bin_width: float | None = None,
        rng: Seed = None,
        n_jobs: int = -1,
    ) -> None:
        self._inputs = inputs
        self._epochs = None if epochs is None else set(epochs)
        for epoch in self._epochs or ():
            require_count("each of epochs", epoch, minimum=0)
        self._options: dict[str, Any] = {
            "labels": labels,
            "layers": layers if layers is None or isinstance(layers, str) else list(layers),
            "method": method,
            "bin_width": bin_width,
            "rng": resolve_seed(rng),
            "n_jobs": n_jobs,
        }
        self._flows: list[InformationFlow] = []

    @property
    def history(self) -> InformationFlow:
        if not self._flows:
            raise InputError("nothing has been measured yet; run trainer.fit first")
        return InformationFlow.concat(self._flows)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.global_step == 0 and self._is_due(trainer, 0):
            self._measure(trainer, pl_module, 0)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._is_due(trainer, trainer.current_epoch + 1):
            self._measure(trainer, pl_module, trainer.current_epoch + 1)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._epochs is None:
            self._measure(trainer, pl_module, trainer.current_epoch)

    def state_dict(self) -> dict[str, Any]:
        return {"flows": [flow.to_dict() for flow in self._flows]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._flows = [from_dict(stored, "the checkpoint") for stored in state_dict["flows"]]

    def _is_due(self, trainer: Trainer, epoch: int) -> bool:
        if self._epochs is not None:
            return epoch in self._epochs
        last = trainer.max_epochs or 0
        return epoch in log_steps(last if last > 0 else _OPEN_ENDED)

    def _measure(self, trainer: Trainer, module: LightningModule, epoch: int) -> None:
        if not trainer.is_global_zero or any(flow.steps == [epoch] for flow in self._flows):
            return
        losses = {name: loss for name, loss in trainer.callback_metrics.items() if "loss" in name}
        self._flows.append(
            information_flow(
                module, self._inputs, step=epoch, loss=losses, progress=False, **self._options
            )
        )

"""A Lightning callback that records information flow or probes during training."""

import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from infoflow._errors import InputError, require_choice, require_count
from infoflow._results.loading import from_dict
from infoflow._results.plain import write_atomically
from infoflow._runtime import Seed, resolve_seed
from infoflow.nn import information_flow, log_steps, probe
from infoflow.nn._pooling import Pool

try:
    from lightning.pytorch import Callback, LightningModule, Trainer
except ImportError as error:
    raise ImportError("this needs Lightning: pip install lightning") from error

__all__ = ["InformationFlowCallback"]

_OPEN_ENDED = 10_000  # epochs to plan for when the trainer sets no limit


class InformationFlowCallback(Callback):
    """Calls `infoflow.nn.information_flow` or `probe` on the module, which must take `inputs`.

    The history is kept in checkpoints, so a resumed run continues it, and a new run starts
    afresh. Only the first process of a distributed run measures.

    Args:
        epochs: After how many finished epochs to measure, 0 being before training. By default 30
            log-spaced ones, and the end of training.
        method: That of `information_flow`, or "probe", which makes `history` a `LayerProfile`.

    The other arguments are those of the two functions. Every logged metric with "loss" in its
    name is kept with the step.
    """

    def __init__(
        self,
        inputs: Any,
        *,
        labels: Any = None,
        layers: str | Iterable[str] | None = None,
        epochs: Iterable[int] | None = None,
        method: Literal["auto", "propagation", "probe"] = "auto",
        bin_width: float | None = None,
        given: Any = None,
        groups: Any = None,
        pool: Pool = "auto",
        rng: Seed = None,
        n_jobs: int = -1,
    ) -> None:
        require_choice("method", method, ("auto", "propagation", "probe"))
        if method == "probe" and bin_width is not None:
            raise InputError("bin_width does not apply to method='probe'")
        if method != "probe" and (given is not None or groups is not None or pool != "auto"):
            raise InputError("given, groups and pool apply only to method='probe'")
        self._inputs = inputs
        self._epochs = None if epochs is None else set(epochs)
        for epoch in self._epochs or ():
            require_count("each of epochs", epoch, minimum=0)
        self._options: dict[str, Any] = {
            "labels": labels,
            "layers": layers if layers is None or isinstance(layers, str) else list(layers),
            "rng": resolve_seed(rng),
            "n_jobs": n_jobs,
        }
        if method == "probe":
            self._options |= {"given": given, "groups": groups, "pool": pool}
        else:
            self._options |= {"method": method, "bin_width": bin_width}
        self._results: list[Any] = []
        self._module_id: int | None = None
        self._key: str | None = None
        # A forked or spawned process works on a copy of this object, and hands back through a file.
        self._owner, self._handover = os.getpid(), Path(tempfile.mkdtemp(), "history.json")
        weakref.finalize(self, _remove_folder, self._handover.parent, self._owner)

    @property
    def history(self) -> Any:
        """An `InformationFlow`, or with method="probe" a `LayerProfile`."""
        self._take_handover()
        if not self._results:
            raise InputError("nothing has been measured yet; run trainer.fit first")
        return self._results[0].concat(self._results)

    @property
    def state_key(self) -> str:
        # Lightning wants distinct keys before it says which callbacks work side by side.
        return self._key or f"{super().state_key} at {id(self):x}"

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self._key = self._lasting_key(trainer)
        if stage == "fit":  # a checkpoint is loaded after this
            if trainer.global_step == 0 or id(pl_module) != self._module_id:
                self.load_state_dict({"flows": []})
            self._module_id = id(pl_module)

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self._key = None

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        states = checkpoint.get("callbacks", {})
        if self.state_key in states:
            states[self._lasting_key(trainer)] = states.pop(self.state_key)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._hand_over(trainer)
        if trainer.global_step == 0 and self._is_due(trainer, 0):
            self._measure(trainer, pl_module, 0)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._is_due(trainer, trainer.current_epoch + 1):
            self._measure(trainer, pl_module, trainer.current_epoch + 1)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._epochs is None:
            self._measure(trainer, pl_module, trainer.current_epoch)

    def state_dict(self) -> dict[str, Any]:
        self._take_handover()
        return {"flows": [result.to_dict() for result in self._results]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._results = [from_dict(stored, "the checkpoint") for stored in state_dict["flows"]]
        if os.getpid() == self._owner:
            self._handover.unlink(missing_ok=True)

    def _lasting_key(self, trainer: Any) -> str:
        """By its place among the trainer's callbacks, since two may differ only in their data."""
        place = [own for own in trainer.callbacks if type(own) is type(self)].index(self)
        return super().state_key + (f" {place + 1}" if place else "")

    def _hand_over(self, trainer: Trainer) -> None:
        if trainer.is_global_zero and os.getpid() != self._owner and self._handover.parent.is_dir():
            write_atomically(self._handover, json.dumps(self.state_dict()))

    def _take_handover(self) -> None:
        if os.getpid() == self._owner and self._handover.exists():
            self.load_state_dict(json.loads(self._handover.read_bytes()))

    def _is_due(self, trainer: Trainer, epoch: int) -> bool:
        if self._epochs is not None:
            return epoch in self._epochs
        last = trainer.max_epochs or 0
        return epoch in log_steps(last if last > 0 else _OPEN_ENDED)

    def _measure(self, trainer: Trainer, module: LightningModule, epoch: int) -> None:
        if not trainer.is_global_zero or any(result.steps == [epoch] for result in self._results):
            return
        losses = {name: loss for name, loss in trainer.callback_metrics.items() if "loss" in name}
        measure: Any = probe if "pool" in self._options else information_flow
        self._results.append(
            measure(module, self._inputs, step=epoch, loss=losses, progress=False, **self._options)
        )
        self._hand_over(trainer)


def _remove_folder(folder: Path, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)

"""A Lightning callback that records information flow or probes during training."""

import json
import math
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch

from infoflow._errors import InputError, require_choice, require_count
from infoflow._results.loading import from_dict
from infoflow._results.plain import write_atomically
from infoflow._runtime import Seed, resolve_seed
from infoflow.nn import information_flow, log_steps, probe
from infoflow.nn._examples import find_batches, is_tensor
from infoflow.nn._pooling import Pool
from infoflow.nn._sandbox import borrowed_generators
from infoflow.nn._sites import FeatureAxis, Mask

try:
    from lightning.pytorch import Callback, LightningModule, Trainer, strategies
    from lightning.pytorch.utilities.model_helpers import is_overridden
    from lightning_utilities.core.apply_func import apply_to_collection
except ImportError as error:
    raise ImportError("this needs Lightning: pip install lightning") from error

__all__ = ["InformationFlowCallback"]

_OPEN_ENDED = {"epochs": 10_000, "steps": 1_000_000}  # planned for when the trainer sets no limit
_FEWEST_STEPS = 10  # for a run of one epoch to be measured by step
_BATCH_HOOKS = ("on_before_batch_transfer", "transfer_batch_to_device", "on_after_batch_transfer")
_SHARDED = (strategies.FSDPStrategy, strategies.ModelParallelStrategy)


class InformationFlowCallback(Callback):
    """Calls `infoflow.nn.information_flow` or `probe` on the module, which must take `inputs`.

    The history is kept in checkpoints, so a resumed run continues it, and a new run starts
    afresh. Only the first process of a distributed run measures.

    Args:
        epochs: After how many finished epochs to measure, 0 being before training. By default 30
            log-spaced ones, and the end of training; but a run of one epoch with 10 steps or
            more gets as many steps instead.
        steps: After how many optimiser steps to measure, in place of `epochs`.
        batch_hooks: Whether `inputs` go through the batch hooks of the module or its data module,
            such as `on_after_batch_transfer`, as in validation.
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
        steps: Iterable[int] | None = None,
        batch_hooks: bool = True,
        method: Literal["auto", "propagation", "probe"] = "auto",
        bin_width: float | None = None,
        given: Any = None,
        groups: Any = None,
        discrete: Any = None,
        pool: Pool = "auto",
        max_tokens: int | None = None,
        feature_axis: FeatureAxis = None,
        mask: Mask = None,
        rng: Seed = None,
        n_jobs: int = -1,
    ) -> None:
        require_choice("method", method, ("auto", "propagation", "probe"))
        if method == "probe" and bin_width is not None:
            raise InputError("bin_width does not apply to method='probe'")
        probing = {"given": given, "groups": groups, "discrete": discrete, "mask": mask}
        probing |= {"max_tokens": max_tokens, "feature_axis": feature_axis}
        probing = {name: value for name, value in probing.items() if value is not None}
        if method != "probe" and (probing or pool != "auto"):
            raise InputError(f"{next(iter(probing), 'pool')} applies only to method='probe'")
        if epochs is not None and steps is not None:
            raise InputError("pass epochs or steps, not both: a history counts one of them")
        # An iterator would be empty at the second measurement.
        self._inputs = list(inputs) if isinstance(inputs, Iterator) else inputs
        self._batch_hooks, listed = batch_hooks, epochs if steps is None else steps
        self._wanted = None if listed is None else set(listed)
        self._counts = "epochs" if steps is None else "steps"
        for count in self._wanted or ():
            require_count(f"each of {self._counts}", count, minimum=0)
        self._options: dict[str, Any] = {
            "labels": labels,
            "layers": layers if layers is None or isinstance(layers, str) else list(layers),
            "rng": resolve_seed(rng),
            "n_jobs": n_jobs,
        }
        if method == "probe":
            self._options |= probing | {"pool": pool}
        else:
            self._options |= {"method": method, "bin_width": bin_width}
        self._results: list[Any] = []
        self._due: Iterable[int] = ()
        self._last_step = 0  # of the optimiser, at the latest batch's end
        self._measured_at: int | None = None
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
    def counts(self) -> str:
        """What the `step` of the history counts: "epochs", or the optimiser's "steps"."""
        self._take_handover()
        return self._counts

    @property
    def state_key(self) -> str:
        # Lightning wants distinct keys before it says which callbacks work side by side.
        return self._key or f"{super().state_key} at {id(self):x}"

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self._key = self._lasting_key(trainer)
        if stage == "fit":  # a checkpoint is loaded after this
            strategy = trainer.strategy
            if isinstance(strategy, _SHARDED) or getattr(strategy, "zero_stage_3", False):
                raise InputError(
                    f"{type(strategy).__name__} shards the weights, so one process cannot run the "
                    "model. Measure its saved checkpoints instead."
                )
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
        n_steps, n_epochs = trainer.estimated_stepping_batches, trainer.max_epochs or 0
        n_steps = int(n_steps) if 0 < n_steps < math.inf else 0  # which is not known
        if self._wanted is None and not self._results:
            per_epoch = trainer.num_training_batches / trainer.accumulate_grad_batches
            is_one_epoch = n_epochs == 1 or 0 < n_steps < per_epoch + 1
            is_by_step = is_one_epoch and not 0 < n_steps < _FEWEST_STEPS
            self._counts = "steps" if is_by_step else "epochs"
        last = n_steps if self._counts == "steps" else n_epochs
        planned = log_steps(last if last > 0 else _OPEN_ENDED[self._counts])
        self._due = planned if self._wanted is None else self._wanted
        self._last_step = trainer.global_step
        self._hand_over(trainer)
        if trainer.global_step == 0 and 0 in self._due:
            self._measure(trainer, pl_module, 0)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        # A batch takes no step while gradients accumulate, and one for each optimiser otherwise.
        taken = range(self._last_step + 1, trainer.global_step + 1)
        self._last_step = trainer.global_step
        if self._counts == "steps" and any(step in self._due for step in taken):
            self._measure(trainer, pl_module, trainer.global_step)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._counts == "epochs" and trainer.current_epoch + 1 in self._due:
            self._measure(trainer, pl_module, trainer.current_epoch + 1)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._wanted is None:
            count = trainer.global_step if self._counts == "steps" else trainer.current_epoch
            self._measure(trainer, pl_module, count)

    def state_dict(self) -> dict[str, Any]:
        self._take_handover()
        flows = [result.to_dict() for result in self._results]
        return {"flows": flows, "counts": self._counts, "measured_at": self._measured_at}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        counts = state_dict.get("counts", "epochs") if state_dict["flows"] else self._counts
        if self._wanted is not None and counts != self._counts:
            raise InputError(f"the checkpoint's history counts {counts}, not {self._counts}")
        self._results = [from_dict(stored, "the checkpoint") for stored in state_dict["flows"]]
        self._counts, self._measured_at = counts, state_dict.get("measured_at")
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

    def _measure(self, trainer: Trainer, module: LightningModule, count: int) -> None:
        # Every process reads them, since that reduces metrics across processes.
        metrics = trainer.callback_metrics
        is_repeat = bool(self._results) and self._results[-1].steps == [count]
        if not trainer.is_global_zero or (is_repeat and self._measured_at == trainer.global_step):
            return
        losses = {name: loss for name, loss in metrics.items() if "loss" in name.lower()}
        measure: Any = probe if "pool" in self._options else information_flow
        inputs = self._inputs
        if self._batch_hooks and _has_batch_hooks(trainer, module):
            with borrowed_generators(self._options["rng"], module.device):  # a sampler draws
                batches = find_batches(module, inputs, self._options["labels"] is not None)
            inputs = batches.through(partial(_prepared, trainer, module, inputs))
        found = measure(module, inputs, step=count, loss=losses, progress=False, **self._options)
        # An epoch that was cut short, and then resumed, ends twice.
        self._results = [own for own in self._results if own.steps != [count]] + [found]
        self._measured_at = trainer.global_step
        self._hand_over(trainer)


def _has_batch_hooks(trainer: Any, module: LightningModule) -> bool:
    owners = [own for own in (module, trainer.datamodule) if own is not None]
    return any(is_overridden(hook, owner) for owner in owners for hook in _BATCH_HOOKS)


def _prepared(trainer: Trainer, module: LightningModule, inputs: Any, batch: Any) -> Any:
    """Hooks expect a loader's batches, so bare arrays are first tried with labels after them."""
    is_bare = is_tensor(inputs) or (isinstance(inputs, tuple) and is_tensor(inputs[0]))
    try:
        if is_bare:
            arguments = list(inputs) if isinstance(inputs, tuple) else [inputs]
            labels = torch.zeros(len(arguments[0]), dtype=torch.long)
            with suppress(Exception):
                found = _through_hooks(trainer, module, [*arguments, labels])
                if isinstance(found, list | tuple) and len(found) == len(arguments) + 1:
                    return (found[:-1],)
        found = _through_hooks(trainer, module, inputs if is_bare else batch)
    except Exception as error:  # the user's code may raise anything
        raise InputError(
            f"the batch hooks fail on inputs: {type(error).__name__}: {error}. Pass a loader like "
            "the trainer's, or batch_hooks=False for inputs that are ready for the model."
        ) from error
    return (found,) if is_bare else found


def _through_hooks(trainer: Trainer, module: LightningModule, batch: Any) -> Any:
    """As Lightning's loops do, and in the stage of validation, so that hooks do not augment."""

    def copied(array: Any) -> Any:  # a hook may work in place
        is_numeric = isinstance(array, torch.Tensor) or array.dtype.kind in "biuf"
        return torch.as_tensor(array).clone() if is_numeric else array

    stage, trainer.validating = trainer.state.stage, True
    try:
        batch = apply_to_collection(batch, (torch.Tensor, np.ndarray), copied)
        batch = module._on_before_batch_transfer(trainer.precision_plugin.convert_input(batch))
        return trainer.strategy.batch_to_device(batch)
    finally:
        trainer.state.stage = stage


def _remove_folder(folder: Path, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)

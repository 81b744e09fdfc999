"""The history over saved weights: a task per file, which a cluster and a checkpoint can take."""

import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from infoflow import nn
from infoflow._cli.network_files import (
    ModelSource,
    file_digest,
    load_weights,
    read_arrays,
    require_unchanged,
)
from infoflow._errors import InputError
from infoflow._results.by_layer import ResultByLayer
from infoflow._results.loading import from_dict
from infoflow._runtime import Run
from infoflow._runtime.checkpoint import Checkpoint, Key, digest
from infoflow._runtime.threads import one_torch_thread

_MEASURES: dict[str, Callable[..., ResultByLayer]] = {
    "flow": nn.information_flow,
    "probe": nn.probe,
}
# Building and measuring a model borrow the global generators, which a worker's threads share.
_one_model_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Sweep:
    """Each worker is sent the examples, and reads the model and its weights for itself."""

    kind: str
    model: ModelSource
    weights: Sequence[tuple[Path, str]]  # each with its digest
    steps: Sequence[int]
    device: str  # as typed, since "auto" leaves the model where it is
    options: Mapping[str, Any]  # for the measure
    sigmas: Sequence[float]
    is_relative: bool

    @classmethod
    def of(
        cls,
        kind: str,
        model: str,
        weights: Sequence[Path],
        steps: Sequence[int],
        device: str,
        options: Mapping[str, Any],
        sigmas: Sequence[float] = (),
        is_relative: bool = False,
    ) -> Self:
        if steps and len(steps) != max(len(weights), 1):
            raise InputError(
                f"--step is given {len(steps)} times, and --weights {len(weights)} times"
            )
        files = [(path.resolve(), file_digest(path)) for path in weights]
        source = ModelSource.find(model)
        return cls(kind, source, files, steps, device, options, sigmas, is_relative)

    def measure(
        self,
        inputs: Path,
        beside: Mapping[str, Path | None],
        checkpoint: Path | None,
        run: Run,
        seed_is_fixed: bool,
    ) -> ResultByLayer:
        examples = read_arrays(inputs, beside)
        with redirect_stdout(sys.stderr):  # what the model prints must not spoil the answer
            with self._network(0, run.seed, examples["inputs"]):
                pass  # a wrong model fails here, and leaves no checkpoint behind
            keys: list[Key] = [(str(place),) for place in range(max(len(self.weights), 1))]
            outer, inner = _divide(run, len(keys))
            store = Checkpoint(checkpoint, self._identity(inputs, beside), outer, seed_is_fixed)
            found = store.map(partial(self._measure_one, examples, inner), keys, "Saved weights")
        results = [from_dict(stored, checkpoint) for stored in found]
        return results[0].concat(results) if len(results) > 1 else results[0]

    def _identity(self, inputs: Path, beside: Mapping[str, Path | None]) -> dict[str, Any]:
        digests = {role: file_digest(path) for role, path in beside.items() if path is not None}
        labels = [digests.pop("labels")] if "labels" in digests else []
        files = [file_digest(inputs), *labels, self.model.digest, *(own for _, own in self.weights)]
        return {
            "kind": self.kind,
            "data": digest([np.array(files)]),
            "model": self.model.function,
            "step": self.steps,
            "sigma": self.sigmas,
            **self.options,
            **digests,
            **({"relative": True} if self.is_relative else {}),
        }

    def _measure_one(self, examples: Mapping[str, Any], inner: Run, key: Key, run: Run) -> Any:
        place = int(key[0])
        network = self._network(place, run.seed, examples["inputs"])
        # A layer's last digits depend on torch's threads, so there is one here as on a worker.
        with _one_model_at_a_time, one_torch_thread(), network as model:
            return _MEASURES[self.kind](
                model,
                step=self.steps[place] if self.steps else None,
                rng=run.seed,
                n_jobs=inner.n_jobs,
                device=self.device,
                executor=inner.executor,
                progress=inner.progress,
                **examples,
                **self.options,
            ).to_dict()

    @contextmanager
    def _network(self, place: int, seed: int, inputs: Any) -> Iterator[Any]:
        network = self.model.build(seed)
        if self.weights:
            path, expected = self.weights[place]
            require_unchanged(path, expected)
            load_weights(network, path)
        with ExitStack() as stack:  # the function may return the same network next time
            if self.sigmas:
                noise = nn.add_noise(
                    network,
                    self.options["layers"],
                    sigma=self.sigmas if len(self.sigmas) > 1 else self.sigmas[0],
                    relative_to=inputs if self.is_relative else None,
                )
                stack.enter_context(noise)
            yield network


def _divide(run: Run, n_files: int) -> tuple[Run, Run]:
    """The run over the files, and the run within each. A lone file keeps the cluster and bar."""
    if n_files == 1:
        return replace(run, n_jobs=1, executor=None, progress=False), run
    return replace(run, n_jobs=1), Run(run.seed, run.n_jobs if run.executor is None else 1)

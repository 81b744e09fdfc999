"""The history over saved weights: a task per file, which a cluster and a checkpoint can take."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from infoflow import nn
from infoflow._cli.flow_files import (
    ModelSource,
    file_digest,
    load_weights,
    read_examples,
    require_unchanged,
)
from infoflow._results import InformationFlow
from infoflow._results.loading import from_dict
from infoflow._runtime import Run
from infoflow._runtime.checkpoint import Checkpoint, Key, digest
from infoflow._runtime.threads import one_torch_thread

# Building and measuring a model borrow the global generators, which a worker's threads share.
_one_model_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Sweep:
    """Each worker is sent the examples, and reads the model and its weights for itself."""

    model: ModelSource
    weights: Sequence[tuple[Path, str]]  # each with its digest
    steps: Sequence[int]
    sigmas: Sequence[float]
    device: str  # as typed, since "auto" leaves the model where it is
    options: Mapping[str, Any]  # for information_flow

    def measure(
        self,
        inputs: Path,
        labels: Path | None,
        checkpoint: Path | None,
        run: Run,
        seed_is_fixed: bool,
    ) -> InformationFlow:
        examples = read_examples(inputs, labels)
        with self._network(0, run.seed):
            pass  # a wrong model fails here, and leaves no checkpoint behind
        keys: list[Key] = [(str(place),) for place in range(max(len(self.weights), 1))]
        outer, inner = _divide(run, len(keys))
        store = Checkpoint(checkpoint, self._identity(inputs, labels), outer, seed_is_fixed)
        found = store.map(partial(self._measure_one, examples, inner), keys, "Saved weights")
        flows = [from_dict(stored, checkpoint) for stored in found]
        return InformationFlow.concat(flows) if len(flows) > 1 else flows[0]

    def _identity(self, inputs: Path, labels: Path | None) -> dict[str, Any]:
        examples = [file_digest(path) for path in (inputs, labels) if path is not None]
        files = [*examples, self.model.digest, *(found for _, found in self.weights)]
        return {
            "kind": "flow",
            "data": digest([np.array(files)]),
            "model": self.model.function,
            "step": self.steps,
            "sigma": self.sigmas,
            **self.options,
        }

    def _measure_one(self, examples: tuple[Any, Any], inner: Run, key: Key, run: Run) -> Any:
        place = int(key[0])
        # A layer's last digits depend on torch's threads, so there is one here as on a worker.
        with _one_model_at_a_time, one_torch_thread(), self._network(place, run.seed) as model:
            return nn.information_flow(
                model,
                examples[0],
                labels=examples[1],
                step=self.steps[place] if self.steps else None,
                rng=run.seed,
                n_jobs=inner.n_jobs,
                device=self.device,
                executor=inner.executor,
                progress=inner.progress,
                **self.options,
            ).to_dict()

    @contextmanager
    def _network(self, place: int, seed: int) -> Iterator[Any]:
        network = self.model.build(seed)
        if self.weights:
            path, expected = self.weights[place]
            require_unchanged(path, expected)
            load_weights(network, path)
        with ExitStack() as stack:  # the function may return the same network next time
            if self.sigmas:
                sigma = self.sigmas if len(self.sigmas) > 1 else self.sigmas[0]
                stack.enter_context(nn.add_noise(network, self.options["layers"], sigma=sigma))
            yield network


def _divide(run: Run, n_files: int) -> tuple[Run, Run]:
    """The run over the files, and the run within each. A lone file keeps the cluster and bar."""
    if n_files == 1:
        return replace(run, n_jobs=1, executor=None, progress=False), run
    return replace(run, n_jobs=1), Run(run.seed, run.n_jobs if run.executor is None else 1)

"""The outputs of a model's layers, from one pass over batches that are not kept."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch

from infoflow._errors import InputError, require_choice
from infoflow._runtime import Run, Seed, require_memory
from infoflow.nn._examples import Examples, joined_labels, read_batches
from infoflow.nn._passes import checked
from infoflow.nn._pooling import POOLS, Pool, choose_pools, moments, pooled
from infoflow.nn._sandbox import borrowed_generators, borrowed_model, placement
from infoflow.nn._selection import choose_sites, layers_to_read
from infoflow.nn._sites import Site, find_sites
from infoflow.nn._taps import Call, Enough, TappedModel

_COST_PER_BATCH, _FEWEST_ROWS, _MOST_ROWS = 2**25, 32, 4096
_ROWS_FOR_A_SCALE = 256

Reduction = Callable[[Site, torch.Tensor, torch.Tensor | None], torch.Tensor]


def activations(
    model: torch.nn.Module,
    inputs: Any,
    layers: str | Iterable[str] | None = None,
    *,
    pool: Pool = None,
    rng: Seed = None,
    device: object = "auto",
) -> dict[str, np.ndarray]:
    """The outputs of some layers as arrays, to which any function of infoflow applies.

    Args:
        model, inputs, layers, device: As for `probe`.
        pool: As for `probe`, but the default keeps every unit, with zeros at padding.
        rng: A seed for any noise in the model or the data set.

    Returns:
        For each layer, in forward order, an array with a row for each input.

    >>> model = torch.nn.Sequential(torch.nn.Conv2d(1, 4, 3), torch.nn.ReLU())
    >>> activations(model, torch.zeros(10, 1, 8, 8), "1", pool="mean")["1"].shape
    (10, 4)
    """
    run = Run.start(rng, 1, device, None, False)
    return read_outputs(model, inputs, layers, pool, device, run).arrays


@dataclass(frozen=True)
class Outputs:
    arrays: dict[str, np.ndarray]
    pools: dict[str, str]
    labels: Any  # those that came with the batches


def read_outputs(
    model: torch.nn.Module,
    inputs: Any,
    layers: str | Iterable[str] | None,
    pool: Pool,
    device: object,
    run: Run,
    has_labels: bool = False,
) -> Outputs:
    require_choice("pool", pool, (*POOLS, None))
    with _reading(model, inputs, layers, device, run, has_labels) as reader:
        pools = choose_pools(reader.sites, pool)
        parts: list[list[np.ndarray]] = []
        for outputs in reader.outputs(partial(pooled, pools)):
            parts.append(outputs)
            if len(parts) == 1:
                _require_memory(outputs, reader.n_expected)
            run.report(reader.n_done / max(reader.n_expected, reader.n_done))
    arrays = {
        site.name: _stacked(own, site, reader.pads_at_start)
        for site, own in zip(reader.sites, zip(*parts, strict=True), strict=True)
    }
    return Outputs(arrays, pools, None if has_labels else joined_labels(reader.labels))


def layer_scales(model: torch.nn.Module, inputs: Any, layers: list[str]) -> dict[str, float]:
    """The root of the mean variance of each layer's units, over the first few hundred rows."""
    with _reading(model, inputs, layers, "auto", Run(0), False) as reader:
        totals: list[Any] = [0] * len(reader.sites)
        for outputs in reader.outputs(moments):
            totals = [total + own.sum(axis=0) for total, own in zip(totals, outputs, strict=True)]
            if reader.n_done >= _ROWS_FOR_A_SCALE:
                break
    variances: dict[str, list[float]] = {}
    for site, (counts, sums, squares) in zip(reader.sites, totals, strict=True):
        variance = np.mean(squares / counts - (sums / counts) ** 2)
        if not variance > 1e-13 * np.mean(squares / counts):
            raise InputError(f"layer {site.name!r} is the same for every row of relative_to")
        variances.setdefault(site.call[0], []).append(variance)
    return {name: float(np.mean(own) ** 0.5) for name, own in variances.items()}


@dataclass
class _Reader:
    tapped: TappedModel
    sites: list[Site]
    batches: Iterator[Examples]
    n_expected: int
    n_done: int = 0
    pads_at_start: bool = False
    labels: list[Any] = field(default_factory=list)

    def outputs(self, reduce: Reduction) -> Iterator[list[np.ndarray]]:
        """For a few rows at a time, each site's output after `reduce`."""
        size = int(np.clip(_COST_PER_BATCH // self.sites[-1].cost, _FEWEST_ROWS, _MOST_ROWS))
        for batch in self.batches:
            self.tapped.examples = batch
            self.tapped.longest.clear()
            self.labels.append(batch.labels)
            self.pads_at_start |= batch.mask is not None and not batch.mask[:, 0].all()
            for rows in np.array_split(np.arange(len(batch)), 1 + (len(batch) - 1) // (2 * size)):
                outputs = self._pass(rows, reduce)
                self.n_done += len(rows)
                yield outputs

    def _pass(self, rows: np.ndarray, reduce: Reduction) -> list[np.ndarray]:
        tapped, by_call = self.tapped, {site.call: site for site in self.sites}
        # Models that squeeze their tensors misread a batch of one.
        fed = rows.repeat(2) if len(rows) == 1 else rows
        order = tapped.examples.longest_first(fed)
        found: dict[Call, np.ndarray] = {}

        def visit(call: Call, output: torch.Tensor) -> torch.Tensor:
            if sigma := tapped.sigmas[call[0]]:
                output = output.add(torch.randn_like(output), alpha=sigma)
            if site := by_call.get(call):
                reduced = reduce(site, output, tapped.real_steps(call, fed[order]))
                values = reduced.to("cpu", torch.promote_types(reduced.dtype, torch.float32))
                found[call] = values.numpy().copy()  # a later layer may work in place
                if len(found) == len(by_call):
                    raise Enough
            return output

        tapped.run(fed[order], visit)
        back, numbers = np.argsort(order)[: len(rows)], self.n_done + np.arange(len(rows))
        return [
            checked(found[site.call][back] if site.call in found else None, site, numbers)
            for site in self.sites
        ]


@contextmanager
def _reading(
    model: torch.nn.Module,
    inputs: Any,
    layers: str | Iterable[str] | None,
    device: object,
    run: Run,
    has_labels: bool,
) -> Iterator[_Reader]:
    wanted, where = layers_to_read(model, layers), placement(model, device)[0]
    floats = (own.dtype for own in model.parameters() if own.is_floating_point())
    dtype = next(floats, torch.float32)
    with borrowed_generators(int(run.generator("globals").integers(2**63)), where):
        batches = read_batches(model, inputs, has_labels)
        first = next(batches)
        tapped = TappedModel(model, first, where, dtype, wanted)
        with borrowed_model(model, where, None), tapped.installed():
            sites = choose_sites(find_sites(tapped), list(wanted), named=layers is not None)
            batches = chain([first], batches)
            if tapped.examples is not first:
                batches = map(Examples.as_floats, batches)
            yield _Reader(tapped, sites, batches, max(len(first), _count_rows(inputs)))


def _count_rows(inputs: Any) -> int:
    """0 where that is not known beforehand."""
    rows = getattr(inputs, "sampler", inputs)
    return len(rows) if hasattr(rows, "__len__") else 0


def _require_memory(first: list[np.ndarray], n_rows: int) -> None:
    require_memory(
        2 * n_rows * sum(part[0].nbytes for part in first),
        f"keeping {sum(part[0].size for part in first):,} units for {n_rows:,} inputs",
        "Use pool='mean', fewer layers or fewer inputs.",
    )


def _stacked(parts: tuple[np.ndarray, ...], site: Site, at_start: bool) -> np.ndarray:
    """Flattened, once sequences are padded to the longest."""
    shape = np.max([part.shape[1:] for part in parts], axis=0)
    if not site.step_axes and any(part.shape[1:] != tuple(shape) for part in parts):
        raise InputError(
            f"the output of layer {site.name!r} differs in size between batches; use pool='mean'"
        )
    rows = []
    for part in parts:
        widths = [(more, 0) if at_start else (0, more) for more in shape - part.shape[1:]]
        rows.append(np.pad(part, [(0, 0), *widths]).reshape(len(part), -1))
    return np.concatenate(rows)

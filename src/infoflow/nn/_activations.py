"""The outputs of a model's layers, from one pass over batches that are not kept."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch

from infoflow._errors import InputError, require_choice
from infoflow._runtime import Run, Seed, require_memory
from infoflow.nn._examples import Examples, find_batches, read_batches
from infoflow.nn._loaders import Batches
from infoflow.nn._padding import pads_at_start
from infoflow.nn._passes import checked
from infoflow.nn._pooling import POOLS, Pool, choose_pools, moments, pooled, require_poolable
from infoflow.nn._sandbox import borrowed_generators, borrowed_model, placement
from infoflow.nn._selection import choose_sites, layers_to_read
from infoflow.nn._sites import FeatureAxis, Mask, Site, declared_masks, find_padding, find_sites
from infoflow.nn._taps import Call, Enough, TappedModel

_COST_PER_BATCH, _FEWEST_ROWS, _MOST_ROWS = 2**25, 32, 4096
_UNITS_PER_BATCH = 2**23  # of one layer, so that long texts go a few at a time
_ROWS_FOR_A_SCALE = 256

# From a site's output for some rows of a batch to a tensor with those rows first.
Reduction = Callable[[Site, torch.Tensor, np.ndarray], torch.Tensor]


def activations(
    model: torch.nn.Module,
    inputs: Any,
    layers: str | Iterable[str] | None = None,
    *,
    pool: Pool = None,
    feature_axis: FeatureAxis = None,
    mask: Mask = None,
    rng: Seed = None,
    device: object = "auto",
) -> dict[str, np.ndarray]:
    """The outputs of some layers as arrays, to which any function of infoflow applies.

    Args:
        model, inputs, layers, feature_axis, mask, device: As for `probe`.
        pool: As for `probe`, but the default keeps every unit, with zeros at padding.
        rng: A seed for any noise in the model or the data set.

    Returns:
        For each layer, in forward order, an array with a row for each input.

    >>> model = torch.nn.Sequential(torch.nn.Conv2d(1, 4, 3), torch.nn.ReLU())
    >>> activations(model, torch.zeros(10, 1, 8, 8), "1", pool="mean")["1"].shape
    (10, 4)
    """
    require_choice("pool", pool, (*POOLS, None))
    run = Run.start(rng, 1, device, None, False)
    with reading(model, inputs, layers, device, run, False, feature_axis, mask) as reader:
        arrays = reader.pooled(choose_pools(reader.sites, pool), run)
    order = reader.source.order(reader.n_done)
    return arrays if (np.diff(order) > 0).all() else {k: v[order] for k, v in arrays.items()}


def layer_scales(model: torch.nn.Module, inputs: Any, layers: list[str]) -> dict[str, float]:
    """The root of the mean variance of each layer's units, over the first few hundred rows."""
    with reading(model, inputs, layers, "auto", Run(0), False) as reader:
        totals: list[Any] = [0] * len(reader.sites)
        for rows in reader.chunks():
            outputs = reader.outputs(rows, partial(moments, reader.tapped))
            totals = [total + own.sum(axis=0) for total, own in zip(totals, outputs, strict=True)]
            if reader.n_done + rows[-1] + 1 >= _ROWS_FOR_A_SCALE:
                break
    variances: dict[str, list[float]] = {}
    for site, (counts, sums, squares) in zip(reader.sites, totals, strict=True):
        variance = np.mean(squares / counts - (sums / counts) ** 2)
        if not variance > 1e-13 * np.mean(squares / counts):
            raise InputError(f"layer {site.name!r} is the same for every row of relative_to")
        variances.setdefault(site.call[0], []).append(variance)
    return {name: float(np.mean(own) ** 0.5) for name, own in variances.items()}


@dataclass
class Reader:
    """Rows come in the order of `source`. `n_done` counts those before the present batch."""

    tapped: TappedModel
    sites: list[Site]
    source: Batches
    batches: Iterable[Examples]
    n_expected: int
    labels_come_along: bool
    n_done: int = 0
    unknown_padding: dict[str, str] = field(default_factory=dict)  # in the present batch
    pads_at_start: set[str] = field(default_factory=set)  # of streams
    labels: list[Any] = field(default_factory=list)

    def look_ahead(self) -> list[Examples]:
        """Every batch, before any has been taken up. They then stay in memory."""
        self.batches = list(self.batches)
        return self.batches

    def chunks(self) -> Iterator[np.ndarray]:
        """Takes up each batch in turn, and gives its rows a few at a time."""
        size = int(np.clip(_COST_PER_BATCH // self.sites[-1].cost, _FEWEST_ROWS, _MOST_ROWS))
        size = min(size, max(_UNITS_PER_BATCH // max(site.width for site in self.sites), 2))
        for batch in self.batches:
            self.tapped.use(batch)
            self.tapped.longest.clear()
            self.labels.append(batch.labels)
            streams = self.tapped.examples.streams
            self.pads_at_start |= {name for name in streams if pads_at_start(streams[name].mask)}
            self.unknown_padding = find_padding(self.tapped, self.sites)
            yield from np.array_split(np.arange(len(batch)), 1 + (len(batch) - 1) // (2 * size))
            self.n_done += len(batch)

    def pooled(self, pools: dict[str, str], run: Run) -> dict[str, np.ndarray]:
        parts: list[list[np.ndarray]] = []
        for rows in self.chunks():
            for site in self.sites:
                if pools[site.name] != "none":
                    require_poolable(site, self.unknown_padding.get(site.name))
            parts.append(self.outputs(rows, partial(pooled, self.tapped, pools)))
            if len(parts) == 1:
                _require_memory(parts[0], self.n_expected)
            self.report(rows, run)
        return {
            site.name: _stacked(own, site, self.pads_at_start)
            for site, own in zip(self.sites, zip(*parts, strict=True), strict=True)
        }

    def report(self, rows: np.ndarray, run: Run) -> None:
        n_done = self.n_done + rows[-1] + 1
        run.report(n_done / max(self.n_expected, n_done))

    def outputs(self, rows: np.ndarray, reduce: Reduction) -> list[np.ndarray]:
        """Each site's output after `reduce`, for some rows of the present batch."""
        tapped, by_call = self.tapped, {site.call: site for site in self.sites}
        # Models that squeeze their tensors misread a batch of one.
        fed = rows.repeat(2) if len(rows) == 1 else rows
        order = tapped.examples.longest_first(fed)
        found: dict[Call, np.ndarray] = {}

        def visit(call: Call, output: torch.Tensor) -> torch.Tensor:
            if sigma := tapped.sigmas[call[0]]:
                output = output.add(torch.randn_like(output), alpha=sigma)
            if site := by_call.get(call):
                reduced = reduce(site, output, fed[order])
                values = reduced.to("cpu", torch.promote_types(reduced.dtype, torch.float32))
                # Indexing copies, which matters since a later layer may work in place.
                found[call] = values.numpy()[np.argsort(order)[: len(rows)]]
                if len(found) == len(by_call):
                    raise Enough
            return output

        tapped.run(fed[order], visit)
        return [checked(found.get(site.call), site, self.n_done + rows) for site in self.sites]


@contextmanager
def reading(
    model: torch.nn.Module,
    inputs: Any,
    layers: str | Iterable[str] | None,
    device: object,
    run: Run,
    has_labels: bool,
    feature_axis: FeatureAxis = None,
    mask: Mask = None,
    further: Mapping[str, torch.nn.Module] | None = None,
) -> Iterator[Reader]:
    wanted, where = layers_to_read(model, layers), placement(model, device, full_precision=False)
    further = further or {}
    seed = int(run.generator("globals").integers(2**63))
    with borrowed_generators(seed, where.device), borrowed_model(model, where):
        source = find_batches(model, inputs, has_labels)
        batches = read_batches(model, source, declared_masks(mask))
        first = next(batches)
        tapped = TappedModel(model, first, where.device, where.dtype, {**wanted, **further})
        with tapped.installed():
            sites = find_sites(tapped, feature_axis, mask)
            chosen = choose_sites(sites, list(wanted), named=layers is not None)
            chosen += choose_sites(sites, list(further), named=True)
            sites = [site for site in sites if site in chosen]
            n_expected = len(first) if source.rows is None else len(source.rows)
            yield Reader(tapped, sites, source, chain([first], batches), n_expected, not has_labels)


def _require_memory(first: list[np.ndarray], n_rows: int) -> None:
    require_memory(
        2 * n_rows * sum(part[0].nbytes for part in first),
        f"keeping {sum(part[0].size for part in first):,} units for {n_rows:,} inputs",
        "Use pool='mean', fewer layers or fewer inputs.",
    )


def _stacked(parts: tuple[np.ndarray, ...], site: Site, pad_at_start: set[str]) -> np.ndarray:
    """Flattened, once sequences are padded to the longest."""
    shape = np.max([part.shape[1:] for part in parts], axis=0)
    if not site.steps and any(part.shape[1:] != tuple(shape) for part in parts):
        raise InputError(
            f"the output of layer {site.name!r} differs in size between batches; use pool='mean'"
        )
    rows, at_start = [], any(steps.source in pad_at_start for steps in site.steps)
    for part in parts:
        widths = [(more, 0) if at_start else (0, more) for more in shape - part.shape[1:]]
        rows.append(np.pad(part, [(0, 0), *widths]).reshape(len(part), -1))
    return np.concatenate(rows)

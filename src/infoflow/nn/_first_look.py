"""Two passes that serve all layers: for their geometry, and to see which are at the ceiling."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from infoflow._runtime import Run, require_memory
from infoflow._smoothed_entropy.reporting import unreported
from infoflow.nn._clustering import binned_entropy, describe_clusters
from infoflow.nn._information.bounded import screened_information
from infoflow.nn._information.bracket import Information
from infoflow.nn._information.channel import Channel, StoredChannel
from infoflow.nn._information.decoder import Prior
from infoflow.nn._passes import LayerChannel, Passes
from infoflow.nn._sites import Site
from infoflow.nn._structure import try_rows
from infoflow.nn._taps import TappedModel

_SCREENED_UNITS = 512
_SIGMAS_PER_BIN = 10
_VALUES_PER_PASS = 2**28
# One pass of fewer inputs leaves a loose bound, so they get fresh passes if those are cheap.
_FEW_INPUTS, _CHEAP = 200, 2e5


@dataclass(frozen=True)
class Look:
    """Signals are in sigmas, for the `kept` units that vary most."""

    channel: LayerChannel
    geometry: dict[str, Any]
    kept: np.ndarray
    noisy: np.ndarray
    trial_rows: np.ndarray
    trial: np.ndarray
    clean: np.ndarray

    @property
    def name(self) -> str:
        return self.channel.site.name

    def screen(self, prior: Prior, run: Run) -> Information:
        """The decoder is fitted to the clean pass and the trial, and scored on the noisy pass."""
        channel: Channel = StoredChannel(self.noisy, self.channel.is_fixed)
        if not channel.is_fixed and channel.n_inputs < _FEW_INPUTS and self.channel.cost < _CHEAP:
            channel = self.channel.restricted(self.kept)
        offsets = self.trial - self.clean[self.trial_rows]
        centres, run = self.clean + offsets.mean(axis=0), unreported(run.child(self.name, "screen"))
        return screened_information(channel, centres, offsets.var(axis=0), prior, run)


def first_looks(
    passes: Passes, sites: list[Site], prior: Prior, bin_width: float | None, run: Run
) -> list[Look]:
    trial = try_rows(passes, sites, run.generator("trial"))
    kept = {
        site: np.argsort(-signals.std(axis=0), kind="stable")[:_SCREENED_UNITS]
        for site, signals in zip(sites, trial.signals, strict=True)
    }
    clean = _clean_pass(
        passes, {s: kept[s] for s in sites if s.sigma and s.name not in trial.fixed}
    )
    looks = []
    for (site, signals), tried in zip(_noisy_pass(passes, sites, run), trial.signals, strict=True):
        channel = LayerChannel(passes, site, site.name in trial.fixed)
        noisy, tried = (_in_sigmas(site, own[:, kept[site]]) for own in (signals, tried))
        geometry = _geometry(passes, site, signals, prior, bin_width, run.generator(site.name))
        own_clean = clean.get(site, noisy)
        looks.append(Look(channel, geometry, kept[site], noisy, trial.rows, tried, own_clean))
    return looks


def _in_sigmas(site: Site, signals: np.ndarray) -> np.ndarray:
    return signals.astype(float) / (site.sigma or 1)


def _clean_pass(passes: Passes, kept: dict[Site, np.ndarray]) -> dict[Site, np.ndarray]:
    clean = {site: np.empty((passes.n_inputs, len(units))) for site, units in kept.items()}
    for rows, batch in passes.sweep(list(kept), None) if kept else ():
        for site, signals in zip(kept, batch, strict=True):
            clean[site][rows] = _in_sigmas(site, signals[:, kept[site]])
    return clean


def _noisy_pass(passes: Passes, sites: list[Site], run: Run) -> Iterator[tuple[Site, np.ndarray]]:
    """Every unit's signal. Layers that would fill the memory together take a pass each."""
    groups: list[list[Site]] = [[]]
    for site in sites:
        require_memory(
            4 * passes.n_inputs * site.width,
            f"layer {site.name!r}, with {site.width:,} units on {passes.n_inputs:,} inputs,",
            "Use fewer inputs, or leave that layer out.",
        )
        n_values = passes.n_inputs * sum(own.width for own in [*groups[-1], site])
        groups += [[]] if groups[-1] and n_values > _VALUES_PER_PASS else []
        groups[-1].append(site)
    dtype = np.float64 if passes.tapped.dtype.itemsize == 8 else np.float32
    for place, group in enumerate(groups):
        whole = {site: np.empty((passes.n_inputs, site.width), dtype) for site in group}
        for rows, batch in passes.sweep(group, run.generator("noise", place)):
            for site, signals in zip(group, batch, strict=True):
                whole[site][rows] = signals
            run.report((place + rows[-1] / passes.n_inputs) / len(groups))
        for site in group:
            yield site, whole.pop(site)


def _geometry(
    passes: Passes,
    site: Site,
    signals: np.ndarray,
    prior: Prior,
    bin_width: float | None,
    generator: np.random.Generator,
) -> dict[str, Any]:
    """Adds the layer's own noise to `signals` in place, but not where they are padding."""
    for part in np.array_split(signals, 1 + signals.size // 2**20) if site.sigma else ():
        part += site.sigma * generator.standard_normal(part.shape, dtype=np.float32)
    n_units = _clear_padding(passes.tapped, site, signals) if site.steps else site.width
    return {
        "layer": site.name,
        "sigma": site.sigma,
        "n_units": n_units,
        "binned_entropy": binned_entropy(signals, bin_width or _SIGMAS_PER_BIN * site.sigma),
        "clusters": describe_clusters(signals, prior.labels[:, 0]),
    }


def _clear_padding(tapped: TappedModel, site: Site, signals: np.ndarray) -> int:
    """Returns how many units are left, without the steps that no row reaches."""
    shape = [size for axis, size in enumerate(site.shape) if axis != site.batch_axis]
    view = torch.from_numpy(signals).view(-1, *shape).movedim(0, site.batch_axis)
    if "" in tapped.examples.streams:
        # The masks of a packed layer are those of its latest batch alone.
        steps = (replace(own, kind="same") if own.kind == "packed" else own for own in site.steps)
        site = replace(site, steps=tuple(steps))
    elif site.steps[0].kind == "packed":
        return site.width
    is_real = site.is_real(tapped, np.arange(len(signals)), view)
    view.masked_fill_(~is_real, 0)
    most = int(is_real.movedim(site.batch_axis, 0).flatten(1).sum(dim=1).max())
    return site.width * most // (is_real.numel() // len(signals))

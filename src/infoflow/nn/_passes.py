"""Forward passes with noise of our choosing, and the channel from the input to one layer."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch

from infoflow._errors import InputError
from infoflow.nn._sites import Site
from infoflow.nn._taps import Call, Enough, TappedModel

_COST_PER_BATCH = 2**23
_FEWEST_ROWS, _MOST_ROWS = 8, 2**14


@dataclass(frozen=True)
class Passes:
    """Noise comes as standard normals: a row per pass, with a run of columns per noisy site."""

    tapped: TappedModel
    sites: list[Site]

    @property
    def n_inputs(self) -> int:
        return len(self.tapped.examples)

    @cached_property
    def columns(self) -> dict[Call, slice]:
        edges = np.cumsum([0, *(site.width if site.sigma else 0 for site in self.sites)]).tolist()
        return {site.call: slice(*edges[i : i + 2]) for i, site in enumerate(self.sites)}

    def batch_size(self, last: Site) -> int:
        return int(np.clip(_COST_PER_BATCH // last.cost, _FEWEST_ROWS, _MOST_ROWS))

    def noise(self, last: Site, n_rows: int, generator: np.random.Generator) -> np.ndarray:
        return generator.standard_normal((n_rows, self.columns[last.call].start), dtype=np.float32)

    def sweep(
        self, wanted: list[Site], generator: np.random.Generator | None
    ) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
        """One pass of every input, as rows and their signals. With no generator, no noise."""
        n_batches = max(1, self.n_inputs // self.batch_size(wanted[-1]))
        for rows in np.array_split(np.arange(self.n_inputs), n_batches):
            noise = None if generator is None else self.noise(wanted[-1], len(rows), generator)
            yield rows, self.signals(wanted, rows, noise)

    def signals(
        self,
        wanted: list[Site],
        rows: np.ndarray,
        noise: np.ndarray | None,
        forced: Mapping[Call, np.ndarray] | None = None,
    ) -> list[np.ndarray]:
        """Each wanted site's output before its own noise, from one batch.

        `forced` replaces the signals of some sites, before their noise is added.
        """
        order = self.tapped.examples.longest_first(rows)
        by_call = {site.call: site for site in self.sites}
        found: dict[Call, np.ndarray | None] = dict.fromkeys(site.call for site in wanted)

        def visit(call: Call, output: torch.Tensor) -> torch.Tensor:
            if call not in by_call:
                raise InputError(f"layer {call[0]!r} runs more often for some inputs than others")
            site = by_call[call]
            as_rows = site.to_rows(output, len(rows))
            if call in found:
                if site.steps:
                    is_real = site.is_real(self.tapped, rows[order], output)
                    as_rows = site.to_rows(output.masked_fill(~is_real, 0), len(rows))
                # A copy, because a later layer may work in place.
                dtype = torch.promote_types(self.tapped.dtype, torch.float32)
                found[call] = as_rows.to("cpu", dtype).numpy()[np.argsort(order)]
                if call == wanted[-1].call:
                    raise Enough
            if forced and call in forced:
                output = site.from_rows(torch.from_numpy(forced[call][order]), output)
            if not site.sigma or noise is None:
                return output
            own = site.from_rows(torch.from_numpy(noise[order, self.columns[call]]), output)
            return output.add(own, alpha=site.sigma)

        self.tapped.run(rows[order], visit)
        return [checked(found[site.call], site, rows) for site in wanted]


@dataclass(frozen=True)
class LayerChannel:
    """From an input to one site's signal, in units of its sigma. `kept` picks some of its units."""

    passes: Passes
    site: Site
    is_fixed: bool
    kept: np.ndarray | None = None

    @property
    def n_inputs(self) -> int:
        return self.passes.n_inputs

    @property
    def width(self) -> int:
        return self.site.width if self.kept is None else len(self.kept)

    @property
    def n_upstream(self) -> int:
        return self.passes.columns[self.site.call].start

    @property
    def cost(self) -> float:
        return self.site.cost

    def restricted(self, kept: np.ndarray) -> Self:
        return replace(self, kept=kept)

    def signals(self, rows: np.ndarray, noise: np.ndarray) -> np.ndarray:
        size = self.passes.batch_size(self.site)
        signals = np.empty((len(rows), self.width))
        for start in range(0, len(rows), size):
            batch = np.arange(start, min(start + size, len(rows)))
            # Models that squeeze their tensors misread a batch of one.
            fed = batch if len(batch) > 1 else batch.repeat(2)
            fed_noise = noise[start : start + size] if len(batch) > 1 else noise[fed]
            found = self.passes.signals([self.site], rows[fed], fed_noise)[0][: len(batch)]
            signals[start : start + size] = found if self.kept is None else found[:, self.kept]
        signals /= self.site.sigma or 1
        return signals


def checked(signal: np.ndarray | None, site: Site, rows: np.ndarray) -> np.ndarray:
    if signal is None:
        raise InputError(f"layer {site.name!r} runs for some inputs but not for others")
    if not np.isfinite(signal).all():
        row = rows[np.argmin(np.isfinite(signal).reshape(len(rows), -1).all(axis=1))]
        raise InputError(
            f"layer {site.name!r} has non-finite activations (NaN or inf) for row {row} of the "
            "inputs (counting from 0). Look for them in the inputs and in the weights."
        )
    return signal

"""Labels for each token: which layers have their steps, and a uniform sample of the tokens."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import torch

from infoflow._errors import InputError
from infoflow._inputs import Variable, read_variable
from infoflow._runtime import Run, require_memory
from infoflow.nn._activations import Reader
from infoflow.nn._examples import Examples
from infoflow.nn._labels import checked_labels, ignored, is_one_hot
from infoflow.nn._padding import DECODER, IGNORED, pads_at_start
from infoflow.nn._pooling import by_position, require_poolable
from infoflow.nn._sites import Site

NEXT_TOKEN = "next_token"
_AS_COLUMNS = "If its columns describe whole rows, pass it as a data frame or a mapping of columns."


@dataclass(frozen=True)
class Grid:
    """Values by row and step, flat in `columns`. With `lengths`, they are of real steps alone."""

    columns: Variable
    is_labelled: np.ndarray  # (row, step)
    lengths: np.ndarray | None = None

    @classmethod
    def of(cls, source: Any, role: str) -> Self | None:
        """None unless it is an array of two or three axes, or lists of unequal length."""
        lengths = None
        if isinstance(source, list | tuple) and source and all(map(_is_row, source)):
            rows = [row.tolist() if hasattr(row, "tolist") else list(row) for row in source]
            lengths = np.array(list(map(len, rows)))
            source = np.array([row + [None] * (lengths.max() - len(row)) for row in rows], object)
            lengths = lengths if np.ptp(lengths) else None
        if not isinstance(source, np.ndarray | torch.Tensor) or source.ndim not in (2, 3):
            return None
        if not source.shape[0] * source.shape[1]:
            return None
        flat: Any = source.reshape(source.shape[0] * source.shape[1], -1)
        if flat.dtype == object:  # text, with -100 or None where there is no label
            flat = np.where(flat == IGNORED, None, flat)
        columns = read_variable(flat[:, 0] if flat.shape[1] == 1 else flat, role)
        is_gap = np.asarray(ignored(columns).any(axis=0))
        if flat.dtype == object:
            is_gap |= np.isnan(columns[0].values)
        return cls(columns, ~is_gap.reshape(source.shape[:2]), lengths)

    @property
    def n_steps(self) -> int:
        return self.is_labelled.shape[1]

    def may_describe_rows(self) -> bool:
        """Whether it could as well be one-hot classes, or several amounts."""
        values = self.columns[0].values.reshape(self.is_labelled.shape)
        is_whole = len(self.columns) == 1 and self.is_labelled.all()
        return bool(is_whole and (is_one_hot(values) or (values % 1).any()))

    def cells(self, places: np.ndarray, is_real: np.ndarray, at_start: bool) -> np.ndarray:
        """For each of a batch's tokens, its place in `columns`, or -1 if it has no value."""
        n_steps, name = is_real.shape[1], self.columns[0].name
        if self.lengths is not None:
            if (wrong := np.flatnonzero(self.lengths[places] != is_real.sum(axis=1))).size:
                raise InputError(
                    f"row {places[wrong[0]]} of {name} has {self.lengths[places[wrong[0]]]} "
                    f"values, but its input has {is_real[wrong[0]].sum()} tokens. Give each token "
                    "one, with -100 for those to leave out."
                )
            steps = is_real.cumsum(axis=1) - 1
        elif n_steps > self.n_steps:
            raise InputError(f"{name} has {self.n_steps:,} steps, but an input has {n_steps:,}")
        else:
            steps = np.arange(n_steps) + (self.n_steps - n_steps) * at_start
        cells = places[:, None] * self.n_steps + steps
        return np.where(is_real & self.is_labelled.ravel()[cells], cells, -1)


@dataclass(frozen=True)
class Tokens:
    """A sample of tokens, in the order read."""

    arrays: dict[str, np.ndarray]
    rows: np.ndarray  # of each token, among the rows read
    values: dict[str, Variable]  # the labels, and any conditions that came for each token
    labelled_rows: np.ndarray
    n_labelled: int


def _is_row(part: Any) -> bool:
    return isinstance(part, list | tuple) or (
        isinstance(part, np.ndarray | torch.Tensor) and part.ndim == 1
    )


def means_next_token(model: torch.nn.Module, examples: Examples) -> bool:
    """A causal model of transformers takes its own tokens as labels, and shifts them itself."""
    can_generate = getattr(model, "can_generate", lambda: False)
    return DECODER not in examples.streams and _labels_are_tokens(examples) and can_generate()


def _labels_are_tokens(examples: Examples) -> bool:
    ids, labels = _token_ids(examples, ""), examples.labels
    if ids is None or not isinstance(labels, torch.Tensor) or labels.shape != ids.shape:
        return False
    return bool(((labels == ids) | (labels == IGNORED)).all())


def _token_ids(examples: Examples, stream: str) -> torch.Tensor | None:
    names = examples.streams[stream].axes if stream in examples.streams else examples.tensors
    for name in (f"{stream}input_ids", *names):
        ids = examples.tensors.get(name)
        is_whole = ids is not None and ids.ndim == 2 and not ids.is_floating_point()
        if is_whole and not name.endswith("mask") and name not in examples.declared:
            return ids
    return None


def _next_tokens(examples: Examples, stream: str, is_real: np.ndarray) -> np.ndarray:
    if stream == DECODER and getattr(examples.labels, "shape", None) == is_real.shape:
        return examples.labels.cpu().numpy()  # a step ahead of its inputs
    ids = examples.labels if _labels_are_tokens(examples) else _token_ids(examples, stream)
    assert ids is not None
    following = np.where(is_real, ids.long().cpu().numpy(), IGNORED)[:, 1:]
    return np.pad(following, [(0, 0), (0, 1)], constant_values=IGNORED)


def _stream(site: Site) -> str:
    return site.steps[0].source if site.steps and site.steps[0].kind != "declared" else ""


def _n_steps(site: Site, examples: Examples) -> int:
    """In that batch, if the layer has a step for each of its inputs'; or else on the trial."""
    kind = site.steps[0].kind if site.steps else None
    if kind == "declared":
        return examples.tensors[site.steps[0].source].shape[1]
    if kind in ("same", "packed") and _stream(site) in examples.streams:
        return examples.streams[_stream(site)].n_steps
    size, ids = site.shape[site.position_axes[0]], _token_ids(examples, "")
    return size if ids is None or kind or site.n_trial_steps != size else ids.shape[1]


def token_sites(reader: Reader, labels: Any, pool: Any, required: list[Site]) -> list[Site]:
    """The layers with a step for each label, or none if the labels describe whole rows.

    `labels` is `NEXT_TOKEN`, a `Grid`, or None for what is not one.
    """
    first = reader.tapped.examples
    sites = [site for site in reader.sites if len(site.position_axes) == 1]
    if labels == NEXT_TOKEN:
        sites = [site for site in sites if _has_tokens(site, first)]
    elif labels is None:
        sites = []
    elif labels.lengths is None:
        sites = [
            site for site in sites if has_steps(site, labels, reader, reader.labels_come_along)
        ]
    is_sure = pool == "tokens" or labels == NEXT_TOKEN or (labels and labels.lengths is not None)
    if not sites and is_sure:
        raise InputError(
            "no layer that is read has one step for each token and its label. Labels for tokens "
            f"are shaped (rows, steps), and {NEXT_TOKEN!r} needs inputs that are token ids."
        )
    if sites and pool != "tokens" and not is_sure and labels.may_describe_rows():
        if pool != "auto":
            return []
        if not (labels.columns[0].values % 1).any():
            raise InputError(
                "labels could be one-hot classes of rows, or a label for each token. Pass "
                "pool='mean' for the first, or pool='tokens' for the second."
            )
    if sites and pool not in ("auto", "tokens", "none", None):
        raise InputError(
            f"labels has a value for each token, so pool={pool!r} does not apply. {_AS_COLUMNS}"
        )
    if not sites:
        return []
    # An encoder's steps may be as many as its decoder's, and are not the same tokens.
    streams = [_stream(site) for site in (required or sites)]
    stream = DECODER if DECODER in streams else streams[-1]
    sites = [site for site in sites if _stream(site) == stream]
    if others := [site.name for site in required if site not in sites]:
        raise InputError(
            f"labels has a value for each token, and layer {others[0]!r} does not have those steps"
        )
    return sites


def _has_tokens(site: Site, examples: Examples) -> bool:
    if DECODER in examples.streams and _stream(site) == DECODER:
        return site.steps[0].kind == "same"
    ids = _token_ids(examples, _stream(site))
    return ids is not None and ids.shape[1] == _n_steps(site, examples)


def has_steps(site: Site, labels: Grid, reader: Reader, is_of_first_batch: bool) -> bool:
    first = reader.tapped.examples
    if is_of_first_batch and DECODER in first.streams and _stream(site) != DECODER:
        return False
    n_steps = _n_steps(site, first)
    may_grow = bool(site.steps) or _token_ids(first, "") is not None
    if n_steps >= labels.n_steps or is_of_first_batch or not may_grow:
        return n_steps == labels.n_steps
    longest = max(_n_steps(site, batch) for batch in reader.look_ahead())
    return longest == labels.n_steps or (longest < labels.n_steps and not labels.is_labelled.all())


def sample_tokens(reader: Reader, grids: Mapping[str, Any], most: int, run: Run) -> Tokens:
    """Keeps the tokens with the least random keys, which is a uniform sample at any time.

    `grids["labels"]` is a `Grid`, `NEXT_TOKEN`, or None for those that come with the batches.
    """
    sampler = _Sampler(reader, grids, most, run.generator("tokens"))
    for rows in reader.chunks():
        for site in reader.sites:
            require_poolable(site, reader.unknown_padding.get(site.name))
        sampler.offer(rows)
        reader.report(rows, run)
    return sampler.tokens()


class _Sampler:
    def __init__(
        self, reader: Reader, grids: Mapping[str, Any], most: int, generator: np.random.Generator
    ) -> None:
        self.reader, self.most, self.generator = reader, most, generator
        self.labels = grids["labels"]
        self.grids = {role: grid for role, grid in grids.items() if isinstance(grid, Grid)}
        self.places = {role: self._places(role, grid) for role, grid in self.grids.items()}
        self.at_start = {role: self._pads_at_start(role) for role in self.grids}
        self.keys = np.empty(0)
        self.kept: dict[tuple[str, str], np.ndarray] = {}
        self.counts: list[np.ndarray] = []

    def _places(self, role: str, grid: Grid) -> np.ndarray:
        n_read = sum(map(len, self.reader.look_ahead()))
        return self.reader.source.places(role, len(grid.is_labelled), n_read)

    def _pads_at_start(self, role: str) -> bool:
        """As the batches show. Where none has padding, the array's own filler must show it."""
        site, grid, batches = self.reader.sites[0], self.grids[role], self.reader.look_ahead()
        masks = [own.streams[_stream(site)].mask for own in batches if _stream(site) in own.streams]
        if grid.lengths is not None or not all(mask.all() for mask in masks):
            return any(map(pads_at_start, masks))
        lengths = np.concatenate([np.full(len(own), _n_steps(site, own)) for own in batches])
        is_surplus = np.arange(grid.n_steps) >= lengths[:, None]
        values = grid.columns[0].values.reshape(grid.is_labelled.shape)[self.places[role]]
        at_end, at_start = (
            len(np.unique(own[is_surplus])) == 1 for own in (values, values[:, ::-1])
        )
        if is_surplus.any() and at_end == at_start:
            raise InputError(
                f"{role} has more steps than some inputs, and it cannot be told on which side it "
                "is padded. Pass a list for each row, with a value for each of its tokens."
            )
        return at_start

    def offer(self, rows: np.ndarray) -> None:
        reader, numbers = self.reader, self.reader.n_done + rows
        is_real = self._real_steps(rows)
        values = {
            role: grid.cells(self.places[role][numbers], is_real, self.at_start[role])
            for role, grid in self.grids.items()
        }
        is_wanted = np.logical_and.reduce([is_real, *(cells >= 0 for cells in values.values())])
        if "labels" not in values:
            values["labels"] = labels = self._batch_labels(rows, is_real)
            is_wanted &= (labels != IGNORED).reshape(*is_real.shape, -1).all(axis=2)
        self.counts.append(is_wanted.sum(axis=1))
        chosen, slots = self._draw(is_wanted)
        if not len(slots):
            return
        # Each row's chosen steps come first, and the first of them fills the rest.
        used, counts = np.flatnonzero(chosen.any(axis=1)), chosen.sum(axis=1)
        steps = np.argsort(~chosen, axis=1, kind="stable")[:, : counts.max()]
        is_own = np.arange(counts.max()) < counts[:, None]
        steps = np.where(is_own, steps, steps[:, :1])
        outputs = reader.outputs(
            rows[used], partial(self._gather, steps, rows[0], is_real.shape[1])
        )
        new = {("values", role): own[chosen] for role, own in values.items()}
        new |= dict(zip([("place", "row"), ("place", "step")], chosen.nonzero(), strict=True))
        new["place", "row"] = numbers[new["place", "row"]]
        for site, output in zip(reader.sites, outputs, strict=True):
            new["layer", site.name] = output[is_own[used]]
        self._keep(new, slots)

    def _real_steps(self, rows: np.ndarray) -> np.ndarray:
        tapped, site = self.reader.tapped, self.reader.sites[0]
        n_steps, labels = _n_steps(site, tapped.examples), tapped.examples.labels
        if self.labels is None and not (site.steps and site.steps[0].kind == "same"):
            n_steps = labels.shape[1]
        if not site.steps or (site.steps[0].kind == "packed" and "" not in tapped.examples.streams):
            return np.ones((len(rows), n_steps), dtype=bool)
        steps = site.steps[0]
        steps = replace(steps, kind="same") if steps.kind == "packed" else steps
        return steps.mask(tapped, site.call, rows, n_steps).cpu().numpy()

    def _batch_labels(self, rows: np.ndarray, is_real: np.ndarray) -> np.ndarray:
        examples = self.reader.tapped.examples
        if self.labels == NEXT_TOKEN:
            return _next_tokens(examples.take(rows), _stream(self.reader.sites[0]), is_real)
        labels = torch.as_tensor(examples.labels)[rows].detach().cpu()
        if labels.shape[:2] != is_real.shape:
            raise InputError(
                f"a batch has {is_real.shape[1]:,} steps, but labels of shape {tuple(labels.shape)}"
            )
        return labels.double().numpy()

    def _draw(self, is_wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The tokens that enter the sample, and their places in it."""
        n_old = len(self.keys)
        keys = np.concatenate([self.keys, self.generator.random(is_wanted.sum())])
        stays = np.ones(len(keys), dtype=bool)
        if len(keys) > self.most:
            stays[np.argpartition(keys, self.most)[self.most :]] = False
        self.keys = keys[: self.most].copy()
        slots = np.r_[np.flatnonzero(~stays[:n_old]), n_old : len(self.keys)].astype(int)
        self.keys[slots] = keys[n_old:][stays[n_old:]]
        chosen = np.zeros_like(is_wanted)
        chosen[is_wanted] = stays[n_old:]
        return chosen, slots

    @staticmethod
    def _gather(
        steps: np.ndarray, start: int, n_steps: int, site: Site, output: torch.Tensor, rows: Any
    ) -> torch.Tensor:
        values = by_position(site, output)
        if values.shape[1] != n_steps and not (site.steps and site.steps[0].kind == "packed"):
            raise InputError(
                f"layer {site.name!r} has {values.shape[1]:,} steps in a batch whose labels have "
                f"{n_steps:,}"
            )
        places = torch.as_tensor(steps[rows - start], device=values.device)
        return values.take_along_dim(places[..., None], dim=1)

    def _keep(self, new: dict[tuple[str, str], np.ndarray], slots: np.ndarray) -> None:
        size = len(next(iter(self.kept.values()), ()))
        if len(self.keys) > size:
            size = min(max(2 * size, len(self.keys)), self.most)
            require_memory(
                2 * size * sum(values[:1].nbytes for values in new.values()),
                f"keeping {len(self.reader.sites):,} layers for {size:,} tokens",
                "Use fewer layers, or a smaller max_tokens.",
            )
            for key, values in new.items():
                old = self.kept.get(key, values[:0])
                self.kept[key] = np.empty((size, *values.shape[1:]), values.dtype)
                self.kept[key][: len(old)] = old
        for key, values in new.items():
            self.kept[key][slots] = values

    def tokens(self) -> Tokens:
        if not self.kept:
            raise InputError("no token has a label: all are padding or -100")
        count, kept = len(self.keys), self.kept
        order = np.lexsort((kept["place", "step"][:count], kept["place", "row"][:count]))
        rows, values = kept["place", "row"][order], {}
        for role in (role for kind, role in kept if kind == "values"):
            own = kept["values", role][order]
            if role in self.grids:
                columns = tuple(column.take(own) for column in self.grids[role].columns)
            else:
                columns = read_variable(own, role)
            values[role] = checked_labels(columns, role, rows)
        arrays = {site.name: kept.pop(("layer", site.name))[order] for site in self.reader.sites}
        counts = np.concatenate(self.counts)
        return Tokens(arrays, rows, values, np.flatnonzero(counts), int(counts.sum()))

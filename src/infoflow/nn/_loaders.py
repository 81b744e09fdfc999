"""A loader's rows, each once, and where they lie in the arrays that are passed beside it."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any, Self

import numpy as np
import torch
from torch.utils.data import (
    BatchSampler,
    DataLoader,
    IterableDataset,
    default_collate,
)

from infoflow._errors import InputError

# After this many passes with replacement, a row is missed with a chance of about e⁻³⁰.
_MOST_PASSES = 30
_IN_BATCHES = "Put the labels in the batches instead."


@dataclass(frozen=True)
class Batches:
    """`rows` has the data set's index of each row in the order read, where that is known."""

    read: Callable[[], Iterable[Any]]
    rows: np.ndarray | None = None
    n_in_dataset: int = 0
    is_listed_in_order: bool = True  # whether the sampler's own list of its rows rises
    may_shuffle: bool = False

    def through(self, prepare: Callable[[Any], Any]) -> Self:
        return replace(self, read=lambda: map(prepare, self.read()))

    def order(self, n_read: int) -> np.ndarray:
        """What puts the rows that were read in the data set's order."""
        if self.rows is None or len(self.rows) != n_read:
            return np.arange(n_read)
        return np.argsort(self.rows)

    def places(self, role: str, n_values: int, n_read: int) -> np.ndarray:
        """For each row in the order read, its place in an array of `n_values` rows."""
        rows = self.rows
        is_known = rows is not None and len(rows) == n_read
        if rows is not None and is_known and n_values == self.n_in_dataset:
            return rows
        if n_values != n_read:
            whole = f", of {self.n_in_dataset:,} in its data set" * (self.n_in_dataset > n_read)
            raise InputError(f"{role} has {n_values:,} rows, but inputs has {n_read:,}{whole}")
        if is_known and not self.is_listed_in_order:
            raise InputError(
                f"the loader's sampler picks {n_read:,} rows, and {role} could be in its order or "
                f"in the data set's. Pass {role} for all {self.n_in_dataset:,} of its rows."
            )
        if rows is not None and not is_known and (np.diff(rows) < 0).any():
            raise InputError(
                f"the loader shuffles, and its collate_fn adds or drops rows, so {role} cannot be "
                f"matched to them. {_IN_BATCHES}"
            )
        if self.may_shuffle and not self._starts_alike():
            raise InputError(
                f"inputs gives other rows on each pass, so {role} cannot be matched to them. "
                + _IN_BATCHES
            )
        return np.argsort(self.order(n_read))

    def _starts_alike(self) -> bool:
        starts = [_row_keys(next(iter(self.read()), None)) for _ in range(3)]
        return starts[0] == starts[1] == starts[2]


def loader_batches(loader: DataLoader) -> Batches:
    """The loader's own generator and workers stay untouched."""
    dataset, collate = loader.dataset, loader.collate_fn
    if isinstance(dataset, IterableDataset):
        if loader.batch_size is None:
            return Batches(lambda: map(collate, dataset), may_shuffle=True)
        return Batches(partial(_collated, loader, batch_size=loader.batch_size), may_shuffle=True)
    sampler: Any = loader.sampler if loader.batch_sampler is None else loader.batch_sampler
    size = 0
    if type(sampler) is BatchSampler:  # without its drop_last
        sampler, size = sampler.sampler, sampler.batch_size
    n_rows = len(dataset) if isinstance(dataset, Sized) else 0
    draws = _draws(copy.deepcopy(sampler, {id(dataset): dataset}), n_rows)
    keys = listed = list(chain.from_iterable(draws))
    if size:
        keys = sorted(keys)
        draws = [keys[start : start + size] for start in range(0, len(keys), size)]
    read: Callable[[], Iterable[Any]]
    if loader.batch_sampler is not None:
        # Another batch sampler's batches are kept: it may have put rows of one size together.
        read = partial(_collated, loader, batch_sampler=draws)
    elif size or _is_batch(next(iter(copy.deepcopy(sampler, {id(dataset): dataset})), None)):
        read = partial(DataLoader, dataset, None, sampler=draws, collate_fn=collate)
    else:  # each item of the data set is a batch
        return Batches(partial(DataLoader, dataset, None, sampler=sorted(keys), collate_fn=collate))
    if not all(isinstance(key, int) for key in keys):
        ranks = {key: rank for rank, key in enumerate(sorted(keys))}
        return Batches(read, np.array([ranks[key] for key in keys], dtype=int))
    listed = np.asarray(getattr(sampler, "indices", listed)).tolist()
    return Batches(read, np.array(keys, dtype=int), n_rows, listed == sorted(listed))


def _is_batch(draw: Any) -> bool:
    return isinstance(draw, list | range) or getattr(draw, "ndim", 0) > 0


def _draws(sampler: Iterable[Any], n_rows: int) -> list[list[Any]]:
    """Each draw's new rows. A repeated row would be scored by a fit that had seen it.

    A sampler that draws with replacement is run again, for as many rows as one pass has draws.
    """
    seen: set[Any] = set()
    found, n_drawn = [], 0
    for turn in range(_MOST_PASSES):
        # One with no length may never end.
        for draw in sampler if isinstance(sampler, Sized) else islice(sampler, 4 * n_rows or None):
            keys = [_plain(key) for key in (draw if _is_batch(draw) else [draw])]
            n_drawn += 0 if turn else len(keys)
            if new := [key for key in dict.fromkeys(keys) if key not in seen]:
                seen.update(new)
                found.append(new)
        if len(seen) >= min(n_drawn, n_rows):
            break
    return found


def _plain(key: Any) -> Any:
    return key.item() if hasattr(key, "item") else key


def _collated(loader: DataLoader, **batching: Any) -> Iterator[Any]:
    """A collate_fn that sorts its rows, as for packing, is given one at a time."""
    collate = loader.collate_fn
    for items in DataLoader(loader.dataset, collate_fn=lambda items: items, **batching):
        if collate is default_collate or not isinstance(items, list):
            yield collate(items)
            continue
        # On copies, since a collate_fn may take its items apart.
        backwards = _row_keys(collate([copy.copy(item) for item in reversed(items)]))
        batch = collate([copy.copy(item) for item in items])
        keys = _row_keys(batch)
        if keys != backwards[::-1] and sorted(keys) == sorted(backwards):
            yield from (collate([item]) for item in items)
        else:
            yield batch


def _row_keys(batch: Any) -> list[int]:
    """A hash of each row of the batch's first tensor."""
    if isinstance(batch, torch.nn.utils.rnn.PackedSequence):
        batch = torch.nn.utils.rnn.pad_packed_sequence(batch, batch_first=True)[0]
    if isinstance(batch, Mapping | list | tuple):
        parts = batch.values() if isinstance(batch, Mapping) else batch
        return next(filter(None, map(_row_keys, parts)), [])
    if isinstance(batch, torch.Tensor):
        batch = batch.detach().cpu().double().numpy()
    is_rows = isinstance(batch, np.ndarray) and batch.ndim > 0
    return [hash(row.tobytes()) for row in batch] if is_rows else []

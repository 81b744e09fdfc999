"""Which rows each model may learn from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from infoflow._inputs import Sample

# More rows than this improve a fit too little to pay for; all rows are still scored.
MOST_FITTED_ROWS = 200_000
_SHORTEST_STRETCH = 200


@dataclass(frozen=True)
class Folds:
    """Model f scores the rows `held_out[f]`, kept in random order, and never trains on them."""

    held_out: tuple[np.ndarray, ...]

    @classmethod
    def shuffled(cls, n_rows: int, n_folds: int, rng: np.random.Generator) -> Self:
        return cls(tuple(np.array_split(rng.permutation(n_rows), n_folds)))

    @classmethod
    def of(cls, sample: Sample, n_folds: int, rng: np.random.Generator) -> Self:
        """A series is held out in stretches, so that no model learns a row from its neighbours."""
        if not sample.serial:
            return cls.shuffled(sample.n_rows, n_folds, rng)
        rounds = int(np.clip(sample.n_rows // (n_folds * _SHORTEST_STRETCH), 1, 4))
        stretches = np.array_split(np.arange(sample.n_rows), rounds * n_folds)
        parts = (np.concatenate(stretches[fold::n_folds]) for fold in range(n_folds))
        return cls(tuple(map(rng.permutation, parts)))

    def __len__(self) -> int:
        return len(self.held_out)

    @property
    def n_rows(self) -> int:
        return sum(map(len, self.held_out))

    def at_most(self, n_rows: int) -> Self:
        return type(self)(tuple(rows[: n_rows // len(self)] for rows in self.held_out))

    def rows(self) -> np.ndarray:
        return np.concatenate(self.held_out)

    def training(self, fold: int) -> np.ndarray:
        return np.concatenate(self.held_out[:fold] + self.held_out[fold + 1 :])

    def renumbered(self) -> Self:
        """The same folds, for data that has been cut down to `rows()`."""
        stops = np.cumsum([len(rows) for rows in self.held_out])
        return type(self)(tuple(np.split(np.arange(stops[-1]), stops[:-1])))

    def rotated(self) -> Self:
        """Hands each model rows that it did train on."""
        return type(self)(self.held_out[1:] + self.held_out[:1])

"""Rearrangements of the rows that break a link between X and Y, and keep other structure."""

import numpy as np


def chunk_sizes(n_resamples: int, size: int) -> list[int]:
    """Resamples per task. They do not depend on the number of workers, so neither do results."""
    return [min(size, n_resamples - start) for start in range(0, n_resamples, size)]


def circular_shift(n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Keeps each row beside its neighbours in time."""
    return np.roll(np.arange(n_rows), rng.integers(1, n_rows))


class Strata:
    """Rearrangements in which each row takes its place from a row with the same label."""

    def __init__(self, labels: np.ndarray) -> None:
        self.order = np.argsort(labels, kind="stable")
        self.labels = labels[self.order]
        sizes = np.bincount(labels)
        self.sizes, self.starts = sizes[self.labels], (np.cumsum(sizes) - sizes)[self.labels]

    def permutation(self, rng: np.random.Generator) -> np.ndarray:
        return self._donors(np.argsort(self.labels + rng.random(len(self.labels))))

    def circular_shift(self, rng: np.random.Generator) -> np.ndarray:
        """Every stratum turns by the same share of its rows, so that stretches stay together."""
        steps = (rng.random() * self.sizes).astype(int)
        places = np.arange(len(self.labels)) - self.starts
        return self._donors(self.starts + (places + steps) % self.sizes)

    def _donors(self, places: np.ndarray) -> np.ndarray:
        donors = np.empty_like(self.order)
        donors[self.order] = self.order[places]
        return donors

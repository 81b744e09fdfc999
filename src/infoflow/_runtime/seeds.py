"""One whole number that replays a call, and the independent streams drawn from it."""

import zlib
from numbers import Integral

import numpy as np

from infoflow._errors import InputError

Seed = int | np.random.Generator | np.random.SeedSequence | np.random.BitGenerator | None

# Users seed their data with 0 too; our streams must not repeat theirs.
_SPAWN_KEY = zlib.crc32(b"infoflow")


def resolve_seed(rng: Seed) -> int:
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"rng must be a whole number of at least 0, a NumPy Generator or None, not {rng!r}"
        ) from None
    if isinstance(rng, Integral):
        return int(rng)
    return int(generator.integers(2**53))  # any JSON reader keeps 53 bits


def stream(seed: int, *path: int | str) -> np.random.Generator:
    key = [zlib.crc32(step.encode()) if isinstance(step, str) else step for step in path]
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(_SPAWN_KEY, *key)))

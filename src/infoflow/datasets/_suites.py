"""The named sets of tasks on which estimators and tests are scored."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from infoflow._errors import require_choice, require_count
from infoflow._runtime import Seed, resolve_seed
from infoflow.datasets._awkward import AWKWARD
from infoflow.datasets._families import synthetic
from infoflow.datasets._final import FINAL
from infoflow.datasets._nulls import NULLS
from infoflow.datasets._sixteen import SIXTEEN
from infoflow.datasets._task import Generate, Task

# Family, columns a side, conditions, confounding and strength, as `synthetic` takes them.
_TWENTY = (
    ("mixed", 50, 0, "linear", 0.4),
    ("mixed", 10, 100, "linear", 0.75),
    ("heavy_tails", 1, 0, "linear", 0.75),
    ("heavy_tails", 5, 0, "linear", 0.75),
    ("warped", 1, 3, "linear", 0.75),
    ("spiral", 3, 0, "linear", 0.75),
    ("spiral", 2, 3, "linear", 0.75),
    ("curve", 1, 2, "linear", 0.75),
    ("modes", 1, 0, "linear", 0.75),
    ("wave", 3, 0, "linear", 0.8),
    ("wave", 1, 5, "curved", 0.9),
    ("spread", 2, 3, "linear", 0.75),
    ("normal", 2, 10, "curved", 0.9),
    ("normal", 1, 10, "curved", 0.0),
    ("normal", 1, 4, "spread", 0.75),
    ("normal", 1, 5, "categorical", 0.75),
    ("censored", 1, 3, "linear", 0.75),
    ("rounded", 2, 3, "curved", 0.75),
    ("counts", 1, 3, "linear", 0.75),
    ("labels", 1, 3, "linear", 0.75),
)
_SHAPED = (
    ("normal", 1, 3, "shape", 0.0),
    ("normal", 1, 3, "shape", 0.75),
    ("normal", 2, 6, "shape", 0.5),
    ("spread", 1, 2, "shape", 0.75),
)


@dataclass(frozen=True)
class _Sampler:
    generate: Generate
    usual_rows: int

    def __call__(self, n: int | None = None, *, rng: Seed = None) -> Task:
        n = self.usual_rows if n is None else n
        require_count("n", n)
        return self.generate(n, np.random.default_rng(resolve_seed(rng)))


def suite(name: str) -> dict[str, Callable[..., Task]]:
    """A set of tasks whose I(X;Y|Z) is known, as the project's scoreboard runs them.

    Args:
        name: "sixteen" (chains, curved confounding, folds and swirls), "twenty" (harder tasks
            from `synthetic`), "shaped" (conditions that set skew and tails), "awkward"
            (embeddings, classes, repeats, cycles, groups and counts), "nulls" (twelve true nulls
            for tests), or "final" (other families, on which no default is tuned).

    Returns:
        For each task's name, a function `(n=None, *, rng=None)` that draws a `Task`. Without `n`
        it has its usual number of rows.

    Example:
        >>> task = suite("sixteen")["sign_flip"](500, rng=0)
        >>> task.z.shape, round(task.truth, 3)
        ((500, 5), 0.511)
    """
    zeros = {key: generate for key, generate in SIXTEEN.items() if key.endswith("_null")}
    suites = {
        "sixteen": _with_rows(SIXTEEN, 10_000),
        "twenty": _with_rows(_crossings(_TWENTY), 5000),
        "shaped": _with_rows(_crossings(_SHAPED), 3000),
        "awkward": AWKWARD,
        "nulls": _with_rows(zeros | NULLS, 500),
        "final": _with_rows(FINAL, 3000),
    }
    require_choice("name", name, suites)
    return {key: _Sampler(*entry) for key, entry in suites[name].items()}


def _with_rows(tasks: dict[str, Generate], n_rows: int) -> dict[str, tuple[Generate, int]]:
    return {name: (generate, n_rows) for name, generate in tasks.items()}


def _crossings(table: tuple[tuple, ...]) -> dict[str, Generate]:
    return {"{}_{}_given_{}_{}_{}".format(*row): partial(_cross, row) for row in table}


def _cross(row: tuple, n: int, rng: np.random.Generator) -> Task:
    keywords = ("family", "dim", "n_conditions", "confounding", "strength")
    return synthetic(n, rng=rng, **dict(zip(keywords, row, strict=True)))

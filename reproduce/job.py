"""What an experiment is given, and what it hands back."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from matplotlib.figure import Figure

from reproduce.store import Numbers, Store

Choice = TypeVar("Choice")
Row = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """The command's options. `most_trials`, `n_jobs` and `sparse` change no point's numbers."""

    store: Store
    size: str = "quick"
    seed: int = 0
    most_trials: int | None = None
    n_jobs: int = 1
    data: Path | None = None
    columns: Sequence[str] = ()
    groups: str | None = None
    sparse: bool = False

    def sized(self, *, quick: Choice, paper: Choice) -> Choice:
        return quick if self.size == "quick" else paper

    def grid(self, whole: Sequence[Choice], *, sparse: Sequence[Choice]) -> Sequence[Choice]:
        return sparse if self.sparse else whole

    def trials(self, wanted: int) -> int:
        return wanted if self.most_trials is None else min(wanted, self.most_trials)

    def seed_for(self, *purpose: object) -> int:
        """A seed that does not depend on which points ran before."""
        return zlib.crc32(repr((self.seed, *purpose)).encode())


@dataclass(frozen=True)
class Outcome:
    """Figures by file name, the table behind them, and what is concluded from that table."""

    figures: dict[str, Figure]
    rows: list[Row]
    summary: Numbers = field(default_factory=dict)

"""Times the commands' reader against `pandas.read_csv` on one CSV of 1,000,000 × 20 floats.

The two take turns in one process, after a warm-up, so imports are left out of both.
Exits with 1 if reading every column takes longer than pandas does.
"""

import argparse
import contextlib
import io
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from infoflow._cli.table import Table
from infoflow._tables import Form, open_source

N_COLUMNS = 20


def read_with_infoflow(path: Path, names: list[str]) -> dict[str, np.ndarray]:
    """All that a command does: encoding, dialect, header, parsing and checks."""
    with path.open("rb") as stream, contextlib.redirect_stderr(io.StringIO()):
        columns = Table(open_source(stream, Form()), Form()).read(names)
    return {name: column.values for name, column in columns.items()}


def write_sample(path: Path, n_rows: int, decimals: int | None) -> None:
    values = np.random.default_rng(0).normal(size=(N_COLUMNS, n_rows))
    if decimals is not None:
        values = values.round(decimals)
    pl.DataFrame({f"c{i}": column for i, column in enumerate(values)}).write_csv(path)
    for found, written in zip(read_with_infoflow(path, ["*"]).values(), values, strict=True):
        np.testing.assert_array_equal(found, written)


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def compare(path: Path, repeats: int) -> float:
    readers = {
        "pandas.read_csv": lambda: pd.read_csv(path),
        "infoflow, all columns": lambda: read_with_infoflow(path, ["*"]),
        "infoflow, 3 columns": lambda: read_with_infoflow(path, ["c0", "c9", "c19"]),
    }
    turns = [[seconds(reader) for reader in readers.values()] for _ in range(repeats + 1)][1:]
    medians = []
    for place, name in enumerate(readers):
        ratios = [turn[place] / turn[0] for turn in turns]
        medians.append(statistics.median(ratios))
        print(
            f"  {name:22} {statistics.median(turn[place] for turn in turns):5.2f} s   "
            f"ratio {medians[-1]:.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        )
    return medians[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=7)
    arguments = parser.parse_args()
    print(f"pandas {pd.__version__}, Polars {pl.__version__}, {os.cpu_count()} cores")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sample.csv"
        for decimals, label in ((6, "6 decimals"), (None, "full precision")):
            write_sample(path, arguments.rows, decimals)
            print(f"{arguments.rows:,} × {N_COLUMNS}, {label}, {path.stat().st_size / 1e6:.0f} MB")
            ratios.append(compare(path, arguments.repeats))
    print(f"Target, a ratio of at most 1: {'met' if max(ratios) <= 1 else 'MISSED'}")
    return int(max(ratios) > 1)


if __name__ == "__main__":
    sys.exit(main())

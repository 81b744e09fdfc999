"""What a Monte Carlo run tells its user: progress, and when a value needs a warning."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from infoflow._runtime import Run, single_threaded_blas
from infoflow._runtime.progress import ProgressBar

WANTED_STDERR = 0.01


def is_at_ceiling(information: float, ceiling: float) -> bool:
    return information >= 0.99 * ceiling


@contextmanager
def one_progress_bar(run: Run, label: str) -> Iterator[Run]:
    """A run whose many short `map` calls share one bar and one limit on BLAS threads."""
    with ProgressBar(label, 1, run.progress) as bar, single_threaded_blas():
        yield replace(run, progress=False, on_report=partial(bar.report, 0))
        bar.report(0, 1.0)


def unreported(run: Run) -> Run:
    """For a step that is too small a part of the whole to move the bar."""
    return replace(run, on_report=None)

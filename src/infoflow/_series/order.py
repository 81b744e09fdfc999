"""How many lags to use."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from infoflow._errors import InputError, require_choice, require_count
from infoflow._estimators.protocol import standard_error
from infoflow._runtime import Run
from infoflow._series.delays import long_delays
from infoflow._series.history import History
from infoflow._series.predictors import Predictors
from infoflow._series.recording import Recording

Lags = int | Literal["auto"]

_MOST_LAGS = 12
_ROWS_PER_LAG = 25
_CHOICE_ROWS = 20_000


def require_lags(lags: Lags, instantaneous: bool) -> None:
    require_choice("instantaneous", instantaneous, (True, False))
    if isinstance(lags, str) and lags == "auto":
        return
    try:
        require_count("lags", lags, 0 if instantaneous else 1)
    except InputError:
        raise InputError(
            f"lags must be 'auto' or a whole number of at least 1, not {lags!r}; lags=L means "
            "1 to L, and 0 needs instantaneous=True"
        ) from None


def choose_history(
    asked: Lags, recording: Recording, instantaneous: bool, targets: Sequence[str], run: Run
) -> tuple[History, tuple[str, ...]]:
    """The history, and warnings.

    "auto" takes the fewest lags that predict held-out rows as well as any do, and beside them each
    longer delay at which a series follows another.
    """
    if asked != "auto":
        return History.of(recording, int(asked), instantaneous, targets), ()
    tried = _longest_affordable(recording, instantaneous, targets)
    tried = replace(tried, rows=tried.rows[:_CHOICE_ROWS])
    lags = max(run.map(partial(_lags_needed, tried, run.path), targets, "Choosing lags"))
    history, notes = History.of(recording, lags, instantaneous, targets), []
    if lags == tried.lags:
        notes.append(f"lags='auto' chose {lags}, the most that it fits here; more may be needed.")
    if delays := long_delays(recording, targets, tried.lags)[:_MOST_LAGS]:
        with suppress(InputError):  # missing values may leave no rows
            longer = History.of(recording, max(delays), instantaneous, targets)
            if len(longer.rows) >= max(2 * _ROWS_PER_LAG, len(history.rows) / 3):
                skipped = frozenset(range(lags + 1, longer.lags)).difference(delays)
                return replace(longer, skipped=skipped), tuple(notes)
        notes.append(
            f"One series seems to follow another after {delays[0]} steps, but lags='auto' stopped "
            f"at {lags}, since gaps leave too few rows with so long a past. Fill the gaps."
        )
    return history, tuple(notes)


def _longest_affordable(
    recording: Recording, instantaneous: bool, targets: Sequence[str]
) -> History:
    """Every order is judged on the same rows, which must be most of those there are."""
    best = shortest = History.of(recording, 1, instantaneous, targets)
    if len(shortest.rows) < 2 * _ROWS_PER_LAG:
        raise InputError(
            f"too few rows: lags='auto' needs at least {2 * _ROWS_PER_LAG} with a past, and there "
            f"are {len(shortest.rows)}. Give the number of lags."
        )
    for lags in range(2, _MOST_LAGS + 1):
        try:
            history = History.of(recording, lags, instantaneous, targets)
        except InputError:
            break
        if len(history.rows) < max(_ROWS_PER_LAG * lags, len(shortest.rows) / 2):
            break
        best = history
    return best


def _lags_needed(history: History, path: tuple[int | str, ...], target: str, run: Run) -> int:
    run = replace(run, path=(*path, "lags"))  # the same stream whatever the target's place
    predictors = Predictors.of(history, history.candidates(target), run)
    present = history.columns([(target, 0)])
    losses = [
        predictors.losses(present, [name for name in predictors.names if name[1] <= lags])
        for lags in range(1, history.lags + 1)
    ]
    best = min(losses, key=np.mean)
    return 1 + next(
        place
        for place, loss in enumerate(losses)
        if np.mean(loss - best) <= 2 * standard_error(loss - best, True) + 2 / len(loss)
    )

"""The few lagged columns of other series that a link must be conditioned on.

A column can fake a link only if it bears on both ends, so keeping what predicts either end makes
one selection cover the other's misses (the double selection of Belloni, Chernozhukov and Hansen).
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from infoflow._inputs import Sample
from infoflow._runtime import Run
from infoflow._series.history import History, Lagged
from infoflow._series.predictors import Predictors

_MOST_UNPRUNED = 10
# With fewer rows, a selection would miss most of what matters.
_FEWEST_ROWS = 100
_SELECTION_ROWS = 50_000
# Where this share of all columns matters, choosing further costs more than it saves.
_DENSE = 0.5


def needs_pruning(history: History) -> bool:
    n_others = (len(history.recording.series) - 2) * len(history.lags)
    return n_others > _MOST_UNPRUNED and len(history.rows) >= _FEWEST_ROWS


def survey(history: History, key: tuple[str, ...], run: Run) -> dict[str, Any]:
    """One series' share of the selection, which serves all of its links in both directions."""
    (name,) = key
    history = history.latest(_SELECTION_ROWS)
    predictors = Predictors.of(history, history.candidates(name), run)
    present = history.features([(name, 0)])[0]

    def apart_from(series: str) -> set[Lagged]:
        return {lagged for lagged in predictors.names if lagged[0] != series}

    parents = predictors.relevant(present, set(predictors.names))
    if len(parents) > _DENSE * len(predictors.names):
        return {"parents": predictors.names, "substitutes": {}, "informants": predictors.names}
    # A source can win the place of a true parent that resembles it, so choose again without it.
    substitutes = {
        source: sorted(predictors.relevant(present, apart_from(source)))
        for source in sorted({source for source, _ in parents} - {name})
    }
    informants = predictors.relevant(
        history.features(history.window(name))[0], apart_from(name), to_scale=False
    )
    return {
        "parents": sorted(parents),
        "substitutes": substitutes,
        "informants": sorted(informants),
    }


def informants(history: History, key: tuple[str, ...], run: Run) -> list[Lagged]:
    """The other series' columns whose lines predict this one's window."""
    (name,) = key
    history = history.latest(_SELECTION_ROWS)
    others = [lagged for lagged in history.candidates(name) if lagged[0] != name]
    predictors = Predictors.of(history, others, run)
    return sorted(predictors.linearly_relevant(history.features(history.window(name))[0]))


def without_idle_lags(
    history: History, window: list[Lagged], target: str, others: list[Lagged], run: Run
) -> Sample | None:
    """One link's sample, on the columns that matter. None where there are few to begin with.

    A density pays for every column with held-out likelihood, so dozens of idle lags make it read
    low. A side stays whole if its idle lags still tell something together, as those of a filter do.
    """
    known = history.past(target) + others
    if len(window + known) <= 2 * _MOST_UNPRUNED or len(history.rows) < _FEWEST_ROWS:
        return None
    latest = history.latest(_SELECTION_ROWS)
    predictors = Predictors.of(latest, sorted(window + known, key=lambda name: name[1]), run)
    present = latest.features([(target, 0)])[0]
    kept = predictors.relevant(present, {*window, *known})
    if kept.isdisjoint(window) or predictors.tell_together(present, kept, window):
        kept = kept.union(window)
    window = [name for name in window if name in kept]
    kept |= predictors.relevant(present, set(known))
    kept |= predictors.relevant(latest.features(window)[0], set(known), to_scale=False)
    if predictors.tell_together(present, kept, known):
        kept = kept.union(known)
    own = [lag for lag in history.own_lags if (target, lag) in kept.intersection(known)]
    return replace(history, own_lags=own).sample(window, target, filter(kept.__contains__, others))


def conditions(
    history: History, surveys: Mapping[str, Any] | None, source: str, target: str
) -> list[Lagged]:
    """The other series' columns, in the recording's order; all of them if there is no survey."""
    others = [name for name in history.candidates(target) if name[0] not in (source, target)]
    if surveys is None:
        return others
    of_target = surveys[target]["parents"] + surveys[target]["substitutes"].get(source, [])
    kept = set(map(tuple, of_target + surveys[source]["informants"]))
    return [name for name in others if name in kept]

"""xarray's arrays and datasets give what the same numbers give as a plain array."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from series_examples import chain

import infoflow as fl

xr = pytest.importorskip("xarray")
pytestmark = pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")

SAME = {"lags": 1, "estimator": "gaussian", "rng": 0}
VALUES = np.column_stack(list(chain(240).values())).reshape(12, 20, 3)
ARRAY = xr.DataArray(
    VALUES,
    dims=("trials", "times", "roi"),
    coords={"roi": list("abc"), "times": np.arange(20) / 64},
)
ODD = ARRAY.rename(trials="mouse", times="u", roi="v")


def graph(data, **options):
    return fl.directed_information_graph(data, **SAME, **options)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        *((ARRAY.transpose(*order), {}) for order in permutations(ARRAY.dims)),
        (ARRAY.to_dataset("roi").transpose("times", "trials"), {}),
        (ARRAY.isel(times=slice(None, None, -1)), {}),
        (ARRAY.rename(trials="mouse"), {}),
        (ARRAY.expand_dims(height=[2]), {}),
        (ODD, {"time": "u", "groups": "mouse"}),
        (ODD.assign_coords(u=pd.to_timedelta(np.arange(20), "ms")), {"groups": "mouse"}),
        (ARRAY.coarsen(trials=4).construct(trials=("subject", "run")), {}),
    ],
)
def test_dimensions_are_read_by_name(data, options):
    found = graph(data, **options)
    assert found.nodes == ("a", "b", "c")
    np.testing.assert_allclose(found.values, graph(VALUES).values, atol=1e-12)


def test_roles_may_be_arrays_or_labels_of_one():
    expected = fl.directed_information(VALUES[..., :1], VALUES[..., 1], **SAME).value
    sides = ARRAY.sel(roi="a").T, ARRAY.sel(roi="b")
    assert fl.directed_information(*sides, **SAME).value == pytest.approx(expected)
    assert fl.directed_information("a", "b", data=ARRAY, **SAME).value == pytest.approx(expected)
    with pytest.raises(fl.InputError, match="other sizes or coordinates"):
        fl.directed_information(sides[0].assign_coords(times=np.arange(20)), sides[1], **SAME)


def test_a_dataset_of_one_dimension_is_a_table_with_its_dates():
    frame = pd.DataFrame(chain(240) | {"site": np.arange(240) // 120})
    frame.index = pd.date_range("2000", periods=250, name="day").delete(range(50, 60))
    expected = graph(frame, groups="site", time=frame.index)
    assert graph(frame.to_xarray(), groups="site") == expected and expected.n_samples == 237


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (ODD, {}, "which dimension is time. Name it with time="),
        (ODD, {"time": "u"}, "groups='mouse'"),
        (ARRAY, {"time": "clock"}, "no dimension or coordinate"),
        (ARRAY.sel(roi="a"), {}, "no dimension for the series"),
        (ODD.to_dataset("v"), {"time": "u"}, "what to do with 'mouse'"),
    ],
)
def test_names_that_do_not_settle_it_are_refused(data, options, message):
    with pytest.raises(fl.InputError, match=message):
        graph(data, **options)

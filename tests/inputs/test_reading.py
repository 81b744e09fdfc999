import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from infoflow import InputError
from infoflow._inputs import read_matrix, read_points, read_variable

NAN = np.nan


def one_column(source):
    (column,) = read_variable(source, "x")
    return column


@pytest.mark.parametrize("dtype", [*np.typecodes["AllInteger"], *np.typecodes["Float"], ">f8", "O"])
def test_every_numeric_dtype(dtype):
    column = one_column(np.array([3, 1, 2], dtype=dtype))
    assert column.values.dtype == np.float64 and not column.nominal
    assert column.values.tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    "source",
    [
        [1, None, 2],
        [Decimal(1), NAN, 2],
        [np.ma.array([1]), np.ma.array([99], mask=True), np.ma.array([2])],
        np.ma.array([1, 99, 2], mask=[0, 1, 0]),
        np.ma.array([[1], [99], [2]], mask=[[0], [1], [0]]),
        *(pd.Series([1, None, 2], dtype=it) for it in ("Int8", "Float32", "int64[pyarrow]", "O")),
        pd.Series([1, NAN, 2], dtype="Sparse[float]"),
        pd.array([1, None, 2], dtype="Int64"),
        pl.Series([1, None, 2]),
        pl.Series([1, None, 2], dtype=pl.Int128),
        pl.Series([1.0, NAN, 2.0]),
        pl.Series([Decimal(1), None, Decimal(2)]),
        pl.DataFrame({"a": [1, None, 2]}),
        pa.array([1, None, 2]),
        pa.chunked_array([[1], [None, 2]]),
        pa.table({"a": [1, None, 2]}),
        pa.record_batch({"a": [1, None, 2]}),
        {"a": [1, None, 2]},
        np.array([(1.0,), (NAN,), (2.0,)], dtype=[("a", "f8")]),
    ],
    ids=lambda source: type(source).__name__,
)
def test_numbers_with_a_gap(source):
    column = one_column(source)
    np.testing.assert_equal(column.values, [1, NAN, 2])
    assert not column.nominal


@pytest.mark.parametrize(
    "source",
    [
        ["a", None, "b"],
        ["a", NAN, "b"],
        [False, None, True],
        np.array(["a", None, "b"], dtype=np.dtypes.StringDType(na_object=None)),
        *(pd.Series(["a", None, "b"], dtype=it) for it in ("str", "string", "category", "O")),
        pd.Series([False, None, True], dtype="boolean"),
        pd.Series([5, None, 7], dtype="category"),
        pd.Categorical([5, None, 7]),
        pd.cut(pd.Series([1, None, 9]), 2),
        pl.Series(["a", None, "b"], dtype=pl.Categorical),
        pl.Series([False, None, True]),
        pa.chunked_array([["a", None, "b"]]).dictionary_encode(),
        pa.array([5, None, 7]).dictionary_encode(),
    ],
    ids=lambda source: type(source).__name__,
)
def test_categories_with_a_gap(source):
    column = one_column(source)
    assert column.nominal and np.isnan(column.values[1]) and column.values[0] < column.values[2]


@pytest.mark.parametrize(
    "source",
    [
        [datetime.date(2024, 1, 1), None, datetime.date(2024, 1, 2)],
        pd.Series(pd.to_datetime(["2024-01-01", None, "2024-01-02"], utc=True)),
        pd.Series(pd.to_timedelta([1, None, 2], unit="s")),
        pl.Series([datetime.date(2024, 1, 1), None, datetime.date(2024, 1, 2)]),
        *(
            container(values)
            for container in (list, pd.Series, pl.Series, pa.array)
            for values in (
                [datetime.timedelta(days=9), None, datetime.timedelta(days=10)],
                [datetime.time(9, 30), None, datetime.time(10)],
            )
        ),
        pd.Series([datetime.time(9), None, datetime.time(10)], dtype="time64[us][pyarrow]"),
        pd.Series(pd.to_timedelta([9, None, 10], unit="D"), dtype="duration[us][pyarrow]"),
        [np.timedelta64(9, "s"), None, np.timedelta64(1, "m")],
        [pd.Timedelta(9, "D"), pd.NaT, pd.Timedelta(10, "D")],
        *(
            container(pd.PeriodIndex(["2024Q4", None, "2025Q1"], freq="Q"))
            for container in (list, pd.Series, pd.Index)
        ),
    ],
)
def test_times_are_ordered_numbers(source):
    column = one_column(source)
    assert not column.nominal and np.isnan(column.values[1]) and column.values[0] < column.values[2]


def test_a_no_break_space_makes_no_category_of_its_own():
    labels = ["New York", "New\u00a0York", "Oslo\u00a0", "Oslo"]
    for source in (labels, np.array(labels), pd.Categorical(labels)):
        assert one_column(source).values.tolist() == [0, 0, 1, 1]


def test_tensors_of_any_precision_with_or_without_gradients():
    import torch

    tensor = torch.tensor([[1.0, 2.0], [3.0, 0.0]], requires_grad=True)
    for source in (tensor, tensor.bfloat16(), tensor.long(), tensor.to_sparse(), list(tensor)):
        assert read_matrix(source, "x").tolist() == [[1, 2], [3, 0]]


def test_a_read_only_memory_map_is_copied(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(3.0))
    mapped = np.load(tmp_path / "a.npy", mmap_mode="r")
    values = one_column(mapped).values
    assert values.tolist() == [0, 1, 2] and not np.shares_memory(values, mapped)


def test_a_list_of_series_is_columns():
    assert read_matrix([pd.Series([1, 2]), pd.Series([3, 4])], "x").tolist() == [[1, 3], [2, 4]]


def test_labels_of_every_kind():
    frame = pd.DataFrame([[1, 2]], columns=pd.MultiIndex.from_tuples([("a", "l"), ("a", "r")]))
    assert read_variable([("a", "r")], "x", frame)[0].values.tolist() == [2]
    frame = pd.DataFrame([[1, 2, 3]], columns=["a", 0, "a"])
    assert read_variable(frame.columns[1:2], "x", frame)[0].values.tolist() == [2]
    with pytest.raises(InputError, match="2 columns are named 'a'"):
        read_variable("a", "x", frame)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([1.5, "oops", 2], "row 1 holds 'oops'"),
        ([[1, 2], [3]], "differ in length"),
        (np.zeros((2, 2, 2)), r"\(2, 2, 2\)"),
        (np.array([1j]), "complex"),
        ([10**400, 1], "too large"),
        (pd.Series([[1, 2], [3, 4]]), "give their parts"),
        (pl.Series([[1, 2], [3, 4]]), "give its parts"),
        (pl.LazyFrame({"a": [1]}), "collect"),
        (scipy.sparse.eye_array(2), "toarray"),
        ("a", "no data="),
    ],
)
def test_what_cannot_be_a_variable(source, message):
    with pytest.raises(InputError, match=message):
        read_variable(source, "x")


def test_any_two_categories_are_a_distance_of_1_apart():
    a, b, c = read_points(["a", "b", "c"], "z")
    np.testing.assert_allclose([np.linalg.norm(a - b), np.linalg.norm(a - c)], 1)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    st.sampled_from([(-(2**63), "i8"), (2**62, "i8"), (2**63, "u8"), (10**30, "O")]),
    st.lists(st.integers(0, 1000), min_size=1),
)
def test_huge_integers_keep_their_differences(base, offsets):
    values = one_column(np.array([base[0] + it for it in offsets], dtype=base[1])).values
    assert (values - values[0]).tolist() == [it - offsets[0] for it in offsets]

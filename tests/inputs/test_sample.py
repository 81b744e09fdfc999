import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import infoflow as fl
from infoflow._inputs import Rows, read_sample

A, B = np.random.default_rng(0).normal(size=(2, 40))
FRAME = pd.DataFrame({"a": A, "b": B})
BACKWARDS = FRAME.b[::-1]


def sample(x, y, given=None, data=None, discrete=None, nan_policy="raise"):
    return read_sample(x, y, given, data, discrete, nan_policy, Rows())


@pytest.mark.parametrize(
    ("x", "y", "keywords", "message"),
    [
        (A, B[:30], {}, "has 40 rows.* has 30"),
        (A, B, {"given": B[:5]}, "given.* has 5"),
        (np.r_[A[:3], np.nan, A[4:]], B, {}, "'x' is missing .* row 3.*omit"),
        (A, np.r_[np.inf, B[1:]], {"nan_policy": "omit"}, "'y' is infinite"),
        (A[:2], B[:2], {}, "too few rows.* 2"),
        (A * np.nan, B, {"nan_policy": "omit"}, "'x' is missing .* every row"),
        ([1, None], [None, 1], {"nan_policy": "omit"}, "0 once 2 with gaps"),
        ([], [], {}, "empty"),
        ("A", "b", {"data": FRAME}, "Did you mean 'a'"),
        ("a", "b", {"data": A}, "data must be"),
        (A, B, {"nan_policy": "drop"}, "nan_policy"),
        (["u", "v"] * 20, B, {"discrete": False}, "cannot be continuous"),
        (FRAME.a, BACKWARDS, {}, "different indexes"),
        ("a", BACKWARDS, {"data": FRAME}, "different indexes"),
        (A, B, {"given": [FRAME.a, BACKWARDS]}, "different indexes"),
        ("a", "b", {"data": {"a": FRAME.a, "b": BACKWARDS}}, "different indexes"),
    ],
)
def test_bad_input_is_named(x, y, keywords, message):
    with pytest.raises(fl.InputError, match=message):
        fl.mutual_information(x, y, estimator="gaussian", **keywords)


def test_unused_columns_never_matter():
    data = {"a": FRAME.a, "b": FRAME.b, "other": BACKWARDS, "odd": [np.nan, "x", 1j]}
    assert sample("a", "b", data=data).n_rows == 40


def test_a_stray_word_that_made_a_column_strings_is_reported():
    strings = pd.Series([*map(str, A[:7]), "ERR", *map(str, A[8:])])
    with pytest.raises(fl.InputError, match=r"row 7 .* 'ERR'"):
        sample(strings, B)
    assert sample(strings, B, discrete="x").x[0].nominal
    assert sample(strings.astype("category"), B).x[0].nominal
    assert sample(["1", "2", "3", "more"] * 10, B).x[0].nominal


@pytest.mark.parametrize(
    ("discrete", "kinds"),
    [(None, [0, 0]), (True, [1, 1]), ("b", [0, 1]), (["x"], [1, 0]), ({"y": True}, [0, 1])],
)
def test_discrete_overrides_the_kinds(discrete, kinds):
    assert [it.nominal for it in sample("a", "b", None, FRAME, discrete).columns] == kinds


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.none() | st.integers(-9, 9)] * 2), min_size=1))
def test_omitting_keeps_complete_rows_paired(rows):
    rows = [*rows, (0, 0)]
    found = sample(*map(list, zip(*rows, strict=True)), nan_policy="omit")
    complete = [row for row in rows if None not in row]
    assert list(zip(found.x[0].values, found.y[0].values, strict=True)) == complete
    assert found.n_omitted == len(rows) - len(complete)

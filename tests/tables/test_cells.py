import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from table_files import open_table, read_values, with_column

from infoflow import InputError


@pytest.mark.parametrize(
    "cells",
    [
        ["1,234.5", "-2"],
        ["1.234,5", "-2"],
        ["1\u00a0234,5", "−2"],
        ["1'234.50", "(2)"],
        ["$1,234.50", "-$2.00"],
        ["1234,5 €", "2- €"],
        ["1234.5%", "-2%"],
        ["1,2345E+03", "-2e0"],
    ],
)
def test_spellings_of_numbers(cells):
    assert read_values(with_column(cells))["a"].tolist() == [1234.5, -2]


@pytest.mark.parametrize("cells", [["1.5", "2,5"], ["5%", "0.05"], ["<0.5", "1.5"], ["1.5 kg"]])
def test_numbers_that_do_not_agree_are_reported(cells):
    with pytest.raises(InputError, match="'a' holds numbers, but row"):
        read_values(with_column(cells))


@pytest.mark.parametrize(("mark", "other", "delimiter"), [(",", ".", ","), (".", ",", ";")])
def test_a_mark_before_three_digits_needs_the_flag(mark, other, delimiter):
    text = with_column([f"1{mark}234", "15"], delimiter)
    with pytest.raises(InputError, match=r"ambiguous.*--decimal"):
        read_values(text)
    assert read_values(text, decimal=mark)["a"].tolist() == [1.234, 15]
    assert read_values(text, decimal=other)["a"].tolist() == [1234, 15]


def test_another_column_can_settle_the_decimal_mark():
    assert read_values("a;b\n1.234;0,5\n15;2,5\n")["a"].tolist() == [1234, 15]


def test_a_marker_in_most_rows_does_not_make_categories():
    with pytest.raises(InputError, match="'below limit'"):
        read_values(with_column(["1.5", "2.5"] + ["below limit"] * 8))


def test_discrete_lets_numbers_and_words_mix():
    column = open_table(with_column(["1", "2", "more", "1"])).read(["a"], ["a"])["a"]
    assert column.nominal and column.values.tolist() == [0, 1, 2, 0]


def test_none_is_a_category_and_na_is_a_gap():
    found = read_values(with_column(["None", "mild", "NA", "e\u0301", "é"]))["a"]
    np.testing.assert_equal(found, [0, 1, np.nan, 2, 2])


def test_truth_values_in_any_case():
    np.testing.assert_equal(read_values(with_column(["TRUE", "False", "true"]))["a"], [1, 0, 1])


def test_long_integers_stay_distinct():
    assert read_values(with_column([str(2**60 + 1), str(2**60)]))["a"].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2024-01-31", "2024-01-31"),
        ("2024/1/31 8:05", "2024-01-31T08:05"),
        ("20240131", "2024-01-31"),
        ("2024-03", "2024-03-01"),
        ("31.01.24 18:30:01,5", "2024-01-31T18:30:01.5"),
        ("1/31/2024 12:05 AM", "2024-01-31T00:05"),
        ("Wed, 31 Jan 2024 1:05:00 pm", "2024-01-31T13:05"),
        ("January 3, 2024", "2024-01-03"),
        ("03-Jan-99", "1999-01-03"),
        ("2024-01-31T00:30:00+01:00", "2024-01-30T23:30"),
        ("2024-01-31 00:30:00.25-0330", "2024-01-31T04:00:00.25"),
        ("2024-01-31T00:30:00Z", "2024-01-31T00:30"),
        ("10:05:30", "1970-01-01T10:05:30"),
        ("2024-01-31 24:00", "2024-02-01"),
        ("Sept 3, 1500 6:30 GMT+0100", "1500-09-03T05:30"),
        ("202403", "2024-03-01"),
        ("2024013118", "2024-01-31T18"),
        ("202401311830", "2024-01-31T18:30"),
        ("20240131183005", "2024-01-31T18:30:05"),
        ("20240131T183005Z", "2024-01-31T18:30:05"),
        ("20240131 1830", "2024-01-31T18:30"),
        *((cell, "2024-04-01") for cell in ("2024Q2", "2024 Q2", "2024M04", "Apr 2024")),
        *((cell, "2024-04-01") for cell in ("2024 Apr", "2024-W14", "2024-04-01/2024-04-07")),
        *((cell, "1970-01-02T02") for cell in ("1 days 02:00:00", "1 day, 2:00:00", "26:00:00")),
        ("-1 days +23:00:00", "1969-12-31T23"),
    ],
)
def test_spellings_of_times(cell, expected):
    assert open_table(with_column([cell] * 2)).times("a")[0] == np.datetime64(expected)


@pytest.mark.parametrize("cells", [["202412", "202413"], ["1900000000", "1900000060"]])
def test_numbers_that_are_not_all_dates_stay_numbers(cells):
    assert open_table(with_column(cells)).times("a").tolist() == list(map(float, cells))


def test_periods_may_name_columns_and_labels_may_resemble_them():
    table = open_table("2024Q1,2024Q2\n1.5,2024M77\n2.5,2024M01\n")
    table.read(["*"])
    assert table.kinds == {"2024Q1": "numbers", "2024Q2": "categories"}


def test_a_no_break_space_makes_no_category_of_its_own():
    found = read_values(with_column(["New York", "New\u00a0York", "Oslo\u202f", "Oslo"]))
    assert found["a"].tolist() == [0, 0, 1, 1]


def test_day_or_month_first_needs_the_flag():
    text = with_column(["01/02/2024", "NA"])
    with pytest.raises(InputError, match="--date-order dmy or --date-order mdy"):
        open_table(text).times("a")
    for order, first in (("dmy", "2024-02-01"), ("mdy", "2024-01-02")):
        found = open_table(text, date_order=order).times("a")
        assert found[0] == np.datetime64(first) and np.isnat(found[1])


@pytest.mark.parametrize("odd", ["30/02/2024", "01/31/2024", "soon", "31/01/2024 45:00"])
def test_an_impossible_date_is_reported(odd):
    with pytest.raises(InputError, match=r"holds dates, but row 2"):
        open_table(with_column(["31/01/2024", "30/01/2024", odd])).times("a")


def test_numbers_are_times_and_words_are_not():
    assert open_table(with_column(["0.5", "1"])).times("a").tolist() == [0.5, 1]
    with pytest.raises(InputError, match="'noon', which is not a time"):
        open_table(with_column(["noon", "dusk"])).times("a")


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.datetimes(datetime.datetime(1900, 1, 1)), min_size=1, max_size=5),
    st.sampled_from([("%d/%m/%Y", "dmy"), ("%m-%d-%Y", "mdy"), ("%Y.%m.%d", None)]),
    st.sampled_from([" %H:%M:%S.%f", " %I:%M:%S.%f %p"]),
)
def test_times_come_back_exactly(moments, date, clock):
    text = with_column([moment.strftime(date[0] + clock) for moment in moments])
    assert open_table(text, date_order=date[1], delimiter=",").times("a").tolist() == moments


@pytest.mark.parametrize("other", ["West", "west.", "ｗｅｓｔ", "east"])
def test_labels_that_look_alike_stay_apart_with_a_note(other, capsys):
    assert len(set(read_values(with_column(["west", other, "west"]))["a"])) == 2
    assert (f"'west' and {other!r} in column 'a'" in capsys.readouterr().err) == (other != "east")

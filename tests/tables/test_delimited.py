import csv
import gzip
import io
import re
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from table_files import open_table, read_values

from infoflow import InputError
from infoflow._inputs import read_matrix
from infoflow._tables import bulk, decoding, delimited
from infoflow._tables.grid import Grid

SPEED, LOAD = np.random.default_rng(0).normal(size=(2, 60)).round(4)
SITES = ["nord", "süd"] * 30
EXPECTED = {"speed": SPEED, "site": np.tile([0.0, 1.0], 30), "größe": LOAD}
HEADER = "speed,site,größe\n"
ROWS = [f"{a},{site},{b}\n" for a, site, b in zip(SPEED, SITES, LOAD, strict=True)]
BODY = "".join(ROWS)
CLEAN = HEADER + BODY
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

AS_SAVED = {
    **{name: CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "cp1252", "utf-32")},
    **{name: CLEAN.encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be")},
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "   "),
    "decimal commas": EUROPEAN,
    "excel hint": "sep=;\n" + EUROPEAN,
    "spaces": CLEAN.replace(",", " , "),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "quoted after spaces": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN).replace(",", ", "),
    "title": "Run 7, May\n\n" + CLEAN,
    "padded title": "Run 7,,\n,,\n" + CLEAN,
    "comments": "# by: logger, model 2, v1\n# rate: 5\n" + CLEAN,
    "percent comments": "% Run 7\n% A. Author, Some Journal, 2000\n%\n" + CLEAN,
    "aligned savetxt": "# made by\n# " + CLEAN.replace(",", "  "),
    "aligned octave": "% " + CLEAN.replace(",", " "),
    "savetxt": "# " + CLEAN,
    "groups above": "Input,,Output\n" + CLEAN,
    "units": HEADER + "m/s,,kg\n" + BODY,
    "empty rows below": CLEAN + ",,\n,,\n\n  \n",
    "empty rows between": HEADER + "".join(ROWS[:40]) + ",,\n\n" + "".join(ROWS[40:]),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "separator ends rows": HEADER + BODY.replace("\n", ",\n"),
    "pandas index": "," + HEADER + "".join(f"{i},{row}" for i, row in enumerate(ROWS)),
    "r row names": HEADER + "".join(f'"{i}",{row}' for i, row in enumerate(ROWS, 1)),
}


@pytest.fixture(params=["small", "large"])
def either_size(request, monkeypatch):
    """A file that is longer than its head goes to Polars."""
    if request.param == "large":
        monkeypatch.setattr(decoding, "_HEAD_CHARACTERS", 512)
        monkeypatch.setattr(delimited, "_LEAST_BULK_BYTES", 0)


def with_row(row: str, at: int = 50) -> str:
    return HEADER + "".join([*ROWS[:at], row + "\n", *ROWS[at:]])


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(form, either_size):
    np.testing.assert_equal(read_values(AS_SAVED[form]), EXPECTED)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("ERR,nord,1.5", r"'speed' holds numbers, but row 50 .* line 52 .* 'ERR'.*--missing"),
        ("1,234.5,nord,1.5", "header has 3 cells, but line 52 has 4"),
        ("1.5,2.5", "header has 3 cells, but line 52 has 2"),
        ('1.5,"nord,2.5', "quote opened on line 52"),
        (HEADER.strip(), "line 52 .* 'speed'"),
    ],
)
def test_a_bad_row_is_reported_by_its_line(row, message, either_size):
    with pytest.raises(InputError, match=message):
        read_values(with_row(row), ["speed"])


def test_a_stray_word_in_an_unused_column_never_matters(either_size):
    found = read_values(with_row("1.5,nord,ERR"), ["speed"])
    np.testing.assert_equal(found["speed"], np.insert(SPEED, 50, 1.5))


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "#N/A", "NaN", "NULL", "None", ".", "-", "?"])
def test_the_usual_gaps_are_missing(gap, either_size):
    found = read_values(with_row(f"1.5,nord,{gap}"))
    np.testing.assert_equal(found["größe"], np.insert(LOAD, 50, np.nan))


def test_named_gaps_are_missing_however_the_number_is_written(either_size):
    found = read_values(with_row("ERR,nord,-999.0"), missing=("ERR", "-999"))
    assert np.isnan([found["speed"][50], found["größe"][50]]).all()


@pytest.mark.parametrize("last", ["9.5,Total,3.5", f"{abs(SPEED).sum():.4f},,"])
def test_a_totals_row_is_refused_until_footer_settles_it(last, either_size):
    text = re.sub("(?m)^-", "", CLEAN) + last
    with pytest.raises(InputError, match="--footer 1"):
        read_values(text, ["speed"])
    np.testing.assert_equal(read_values(text, footer=1)["speed"], abs(SPEED))
    assert len(read_values(text, footer=0)["speed"]) == 61


def test_a_windows_letter_far_down_is_decoded(either_size):
    text = "a,b\n" + "1.5,x\n" * 200 + "2.5,é\n"
    assert read_values(text.encode("cp1252"))["b"][-2:].tolist() == [0, 1]


def test_other_code_pages_are_named_by_flag():
    data = CLEAN.replace("größe", "нагрузка").replace("ü", "ю").encode("cp1251")
    with pytest.raises(InputError, match="--encoding"):
        read_values(data, ["нагрузка"])
    np.testing.assert_equal(read_values(data, encoding="cp1251")["нагрузка"], LOAD)


def test_without_a_header_no_row_is_lost(either_size):
    np.testing.assert_equal(read_values(BODY), dict(zip("012", EXPECTED.values(), strict=True)))


@pytest.mark.parametrize("delimiter", [",", "  "])
@pytest.mark.parametrize("top", ["% Three signals\n", "%a, b\n%\n", "Signals\n", "1961\n\n"])
def test_comments_and_a_short_title_above_no_header_are_skipped(top, delimiter, either_size):
    found = read_values(top + BODY.replace(",", delimiter))
    np.testing.assert_equal(found, dict(zip("012", EXPECTED.values(), strict=True)))


def test_a_title_that_may_be_names_is_asked_about():
    text = "Three made up signals\n" + BODY.replace(",", " ")
    with pytest.raises(InputError, match="--header"):
        read_values(text)
    np.testing.assert_equal(read_values(text, header=0)["0"], SPEED)


@pytest.mark.parametrize("name", ["#", "%", "% fat", "%fat"])
def test_a_first_name_may_look_like_a_comment(name):
    np.testing.assert_equal(read_values(CLEAN.replace("speed", name))[name], SPEED)


@pytest.mark.parametrize("levels", [["Price", "Ticker"], None])
def test_a_header_of_several_rows_names_each_column(levels):
    names = pd.MultiIndex.from_product([["Close", "Volume"], ["AA", "BB"]], names=levels)
    days = pd.date_range("2024-01-01", periods=15, name="Date")
    frame = pd.DataFrame(SPEED.reshape(15, 4), days, names)
    table = open_table(frame.to_csv())
    assert table.names == ["Date", "Close AA", "Close BB", "Volume AA", "Volume BB"]
    assert table.select(["Volume#2", "close#*"]) == ["Volume BB", "Close AA", "Close BB"]
    np.testing.assert_equal(read_matrix(table.numbers(table.names[1:]), "x"), frame.to_numpy())
    np.testing.assert_equal(table.times("Date"), days.to_numpy())


def test_merged_cells_above_repeated_names_tell_them_apart():
    table = open_table("Before,,After,\nlow,high,low,high\n1.5,2.5,3.5,4.5\n2.5,3.5,4.5,5.5\n")
    assert table.names == ["Before low", "Before high", "After low", "After high"]


def test_numbers_as_names_are_told_from_data_or_asked_about():
    assert read_values("0,1\n0.5,1.5\n2.5,3.5\n")["1"].tolist() == [1.5, 3.5]
    counts = "0,1\n1,1\n1,0\n0,0\n"
    with pytest.raises(InputError, match="--header 0"):
        open_table(counts)
    assert [len(read_values(counts, header=line)["0"]) for line in (0, 1)] == [4, 3]


@pytest.mark.parametrize("text", ["x\n1,5\n2,25\n3,5\n4,5\n", "n,x\n1,0,5\n2,1,5\n3,0,7\n4,2,5\n"])
def test_unquoted_decimal_commas_are_not_split_in_silence(text):
    with pytest.raises(InputError, match="--delimiter"):
        read_values(text)


def test_an_empty_line_in_a_single_column_is_a_gap():
    found = read_values("wind speed\n1.5\n\n2.5\n\n")
    np.testing.assert_equal(found, {"wind speed": np.array([1.5, np.nan, 2.5])})


def test_what_is_skipped_is_said(capsys):
    read_values("Title\n\n" + AS_SAVED["units"] + "\n" + ROWS[0])
    assert re.search(r"line 3.*\n.*line 4.*units.*\n.*empty rows.*: 1", capsys.readouterr().err)


def test_a_regular_large_file_is_never_read_row_by_row(monkeypatch):
    monkeypatch.setattr(Grid, "_gather", None)
    monkeypatch.setattr(delimited, "_LEAST_BULK_BYTES", 0)
    monkeypatch.setattr(bulk, "_BATCH_CELLS", 1)
    # Long rows first, so that the guess at the number of rows is too low.
    text = "a,b\n" + "1.000000000001,2.000000000001\n" * 2500 + "3,\n" * 5000
    found = read_values(text)
    assert found["a"].tolist() == [1.000000000001] * 2500 + [3] * 5000
    assert np.isnan(found["b"]).sum() == 5000


def outcome(text):
    try:
        return read_values(text, delimiter=",")
    except InputError as error:
        return str(error)


ODD_CELLS = ["", " ", "1", "-2.5", " 3 ", "1e3", "NA", "nan", "x", '"4"', '"a,b"', '5"', "1_0"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(ODD_CELLS), min_size=2, max_size=4), max_size=2))
def test_size_never_changes_the_outcome(odd_rows):
    text = CLEAN + "".join(",".join(row) + "\n" for row in odd_rows) + ROWS[0]
    with (
        mock.patch.object(decoding, "_HEAD_CHARACTERS", 512),
        mock.patch.object(delimited, "_LEAST_BULK_BYTES", 0),
    ):
        as_large = outcome(text)
    np.testing.assert_equal(as_large, outcome(text))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), min_size=1),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_floats_come_back_exactly(rows, delimiter, quoting):
    rows = [(0.5, 0.25), *rows]
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, quoting=quoting).writerows([("a", "b"), *rows])
    assert list(zip(*read_values(out.getvalue(), footer=0).values(), strict=True)) == rows


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.one_of(st.binary(max_size=40), st.text('ab01.,;"\n\r\t #-:/\0é', max_size=40)))
def test_any_bytes_give_equal_columns_or_an_input_error(content):
    try:
        lengths = {len(values) for values in read_values(content).values()}
    except InputError as error:
        assert str(error)
    else:
        assert len(lengths) == 1


TEXTS = st.sampled_from(["Smith, J", "O'Brien", "'tis, 'x', y", "0|1", "a;b", '5" pipe', "a\nb"])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(TEXTS, min_size=3, max_size=12), st.sampled_from(",;\t|"), st.booleans())
def test_marks_inside_cells_are_not_taken_for_the_delimiter(texts, delimiter, decimal_comma):
    out = io.StringIO()
    numbers = [f"{row}{',' if decimal_comma else '.'}5" for row in range(len(texts))]
    rows = [("a", "b", "c"), *zip(numbers, texts, numbers, strict=True)]
    csv.writer(out, delimiter=delimiter).writerows(rows)
    assert read_values(out.getvalue(), ["c"])["c"].tolist() == [n + 0.5 for n in range(len(texts))]


@pytest.mark.parametrize("top", ["", "# run 7\n"])
def test_a_first_name_that_looks_like_a_comment_still_shows_the_delimiter(top):
    found = read_values(top + "% fat\tgenotype\n1.5\t0|1\n2.5\t1|1\n3.5\t0|1\n")
    assert list(found) == ["% fat", "genotype"] and found["% fat"].tolist() == [1.5, 2.5, 3.5]


def test_a_comma_in_a_comment_does_not_split_decimal_commas():
    found = read_values("# speed, then load\n" + "-17,36\t6.5\n1,25\t2.5\n" * 3)
    assert found["0"].tolist() == [-17.36, 1.25] * 3

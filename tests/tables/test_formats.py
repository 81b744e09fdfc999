import datetime
import gzip
import io
import pickle

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import scipy.io
from table_files import open_table, read_values

from infoflow import InputError
from infoflow._inputs import read_matrix

FRAME = pd.DataFrame(
    {
        "a": [1.234, np.nan, 2.345, 1 / 4],
        "n": [1, 2, 3, 4],
        "site": ["x", "y", "x", "y"],
        "ok": [True, False, True, True],
        "day": pd.date_range("2024-01-01", periods=4, freq="12h"),
    },
    index=[3, 1, 4, 9],
)


def saved(write, *arguments, **keywords) -> bytes:
    out = io.BytesIO()
    write(out, *arguments, **keywords)
    return out.getvalue()


def arrays():
    return {name: np.array(FRAME[name].tolist()) for name in FRAME} | {"day": FRAME.day.to_numpy()}


FILES = {
    "parquet": saved(FRAME.to_parquet),
    "xlsx": saved(FRAME.to_excel, startrow=2, startcol=1),
    "npz": saved(np.savez_compressed, **arrays()),
    "npy": saved(np.save, np.rec.fromarrays(list(arrays().values()), names=list(FRAME))),
    "gzip": gzip.compress(FRAME.to_csv().encode()),
}


@pytest.mark.parametrize("kind", FILES)
def test_every_format_reads_like_csv(kind):
    table = open_table(FILES[kind])
    assert table.names == list(FRAME)
    names = ["a", "n", "site", "ok"]
    np.testing.assert_equal(read_values(FILES[kind], names), read_values(FRAME.to_csv(), names))
    np.testing.assert_equal(table.times("day"), FRAME.day.to_numpy())


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("share", [0.1, 0.9])
def test_a_file_cut_short_is_an_input_error(kind, share):
    with pytest.raises(InputError, match=r"damaged|cannot be read"):
        read_values(FILES[kind][: int(share * len(FILES[kind]))])


def test_a_matrix_is_named_by_position_and_an_npz_member_as_a_whole():
    matrix = np.arange(6, dtype=">f4").reshape(3, 2)
    np.testing.assert_equal(read_matrix(open_table(saved(np.save, matrix)).numbers(), "x"), matrix)
    table = open_table(saved(np.savez, x=matrix, label=np.arange(9), sigma=0.1))
    assert table.select(["x", "label"]) == ["x[0]", "x[1]", "label"]


def test_more_than_two_dimensions_are_refused_with_the_shape():
    with pytest.raises(InputError, match=r"\(2, 3, 4\)"):
        open_table(saved(np.save, np.zeros((2, 3, 4))))


@pytest.mark.parametrize("write", [np.save, np.savez, lambda out, it: pickle.dump(it, out)])
def test_pickles_are_never_loaded(write):
    with pytest.raises(InputError, match="pickle"):
        open_table(saved(write, np.array([{}, {}], dtype=object)))


def test_sheets_are_chosen_and_named(capsys):
    book = openpyxl.Workbook()
    for name, value in (("Before", 1.5), ("After", 2.5)):
        sheet = book.create_sheet(name)
        sheet.append(["a", "b"])
        sheet.append([value, 1])
    data = saved(book.save)
    assert read_values(data)["a"].tolist() == [1.5]
    assert "sheet 'Before' of" in capsys.readouterr().err
    assert read_values(data, sheet="after")["a"].tolist() == [2.5]
    with pytest.raises(InputError, match=r"no sheet 'Aftr'\. Did you mean 'After'"):
        open_table(data, sheet="Aftr")


def test_a_title_page_gives_way_to_a_table():
    book = openpyxl.Workbook()
    for cell in ("Exported", "by the logger"):
        book.active.append([cell])
    assert open_table(saved(book.save)).names == ["Exported"]
    sheet = book.create_sheet("Data")
    for row in (["a", "b"], [1.5, 2.5]):
        sheet.append(row)
    assert open_table(saved(book.save)).names == ["a", "b"]


def test_a_hidden_sheet_is_read_only_by_name():
    book = openpyxl.Workbook()
    for sheet, value in ((book.active, 1.5), (book.create_sheet("Shown"), 2.5)):
        sheet.append(["a", "b"])
        sheet.append([value, 1])
    book.active = 1
    book["Sheet"].sheet_state = "hidden"
    assert read_values(saved(book.save))["a"].tolist() == [2.5]
    assert read_values(saved(book.save), sheet="Sheet")["a"].tolist() == [1.5]


def test_durations_and_times_of_day_in_a_workbook_are_ordered_numbers():
    book = openpyxl.Workbook()
    book.active.append(["lasted", "at"])
    for hours in (2, 30, 250, 10):
        book.active.append([datetime.timedelta(hours=hours), datetime.time(hours % 24)])
    found = read_values(saved(book.save))
    assert (found["lasted"] / 3600e6).tolist() == [2, 30, 250, 10]
    assert (found["at"] / 3600e6).tolist() == [2, 6, 10, 10]


def test_parquet_keeps_integer_categories_periods_and_an_unnamed_index():
    frame = pd.DataFrame(
        {
            "site": pd.Categorical([7, 30, -9]),
            "month": pd.period_range("2024", periods=3, freq="M"),
        },
        pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-04"]),
    )
    table = open_table(saved(frame.to_parquet), missing=["-9"])
    site, month = table.read(["*"]).values()
    assert site.nominal and np.isnan(site.values).tolist() == [False, False, True]
    assert not month.nominal and np.diff(month.values).tolist() == [1, 1]
    np.testing.assert_equal(table.times("index"), frame.index.to_numpy())


def test_parquet_with_128_bit_integers():
    frame = pl.DataFrame({"a": pl.Series([2**100 + 1, 2**100], dtype=pl.Int128)})
    assert open_table(saved(frame.write_parquet)).times("a").tolist() == [1, 0]


@pytest.mark.parametrize("options", [{}, {"oned_as": "column", "do_compression": True}])
def test_a_matlab_files_vectors_matrices_and_structs_are_columns(options, capsys):
    sites = np.array(["x", "yy", "x"], dtype=object)
    variables = {"a": [1.5, 2, 3], "m": np.eye(3, 2), "s": {"site": sites}, "rate": 250}
    data = saved(scipy.io.savemat, variables, **options)
    expected = {"a": [1.5, 2, 3], "m[0]": [1, 0, 0], "m[1]": [0, 1, 0], "s.site": [0, 1, 0]}
    assert {name: values.tolist() for name, values in read_values(data).items()} == expected
    assert "left out 'rate'" in capsys.readouterr().err
    for length in (40, 130, 150, 200):
        with pytest.raises(InputError, match="MATLAB file cannot be read"):
            open_table(data[:length])


def test_matlabs_hdf5_files_get_the_flag_that_saves_a_readable_one():
    with pytest.raises(InputError, match="-v7"):
        open_table(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(400))

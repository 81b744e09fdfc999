import gzip
import io
import pickle

import numpy as np
import openpyxl
import pandas as pd
import pytest
from table_files import open_table, read_values

from infoflow import InputError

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
    np.testing.assert_equal(open_table(saved(np.save, matrix)).matrix(), matrix)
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

"""Input past a stated limit is refused before anything of its size is made."""

import gzip
import io
import re
import subprocess
import sys
import tracemalloc
import zipfile
from contextlib import contextmanager

import numpy as np
import openpyxl
import polars as pl
import pytest
import scipy.io
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.utils import get_column_letter
from table_files import open_table, read_values
from table_formats import netcdf, zipped

import infoflow as fl
from infoflow._cli import main
from infoflow._inputs import limits
from infoflow._tables import sheet_extent, unpacking
from infoflow._tables.grid import Grid

A, B = np.random.default_rng(0).normal(size=(2, 500))


@contextmanager
def refused(message, most_bytes=20e6):
    tracemalloc.start()
    try:
        with pytest.raises(fl.InputError, match=message):
            yield
        assert tracemalloc.get_traced_memory()[1] < most_bytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("function", "lags"),
    [
        ("lag_scan", {"max_lag": 10**7}),
        ("lag_scan", {"max_lag": 2, "target_lags": 10**30}),
        ("directed_information", {"lags": range(1, 10**9)}),
        ("directed_information", {"lags": range(1, 10**30)}),
    ],
)
def test_too_many_lags(function, lags):
    measure = getattr(fl, function)
    with refused("lags, and the limit is 100,000"):
        measure(A, B, **lags)


@pytest.mark.parametrize(
    ("function", "options"), [("pairwise", {}), ("directed_information_graph", {"lags": 1})]
)
def test_too_many_columns(function, options):
    measure, wide = getattr(fl, function), np.broadcast_to(A[:, None], (500, 100_000))
    with refused("100,000 columns, and the limit is"):
        measure(wide, **options)
    named = dict.fromkeys(range(30_000), A) | {"b": B}
    with refused("30,001 columns"):
        measure(named, **options)
    assert measure(named, columns=[0, "b"], estimator="gaussian", **options).nodes == ("0", "b")


@pytest.mark.parametrize("command", ["matrix", "graph --lags 1"])
def test_a_wide_file_is_refused_before_its_header_is_sought(command, monkeypatch):
    monkeypatch.setattr(Grid, "_likely_marks", None)
    text = (",".join(["1.5"] * 20_001) + "\n") * 3
    found = CliRunner().invoke(main, [*command.split(), "-"], input=text)
    assert found.exit_code == 2 and "20,001 columns, and the limit is" in found.stderr


@pytest.mark.parametrize("writer", ["polars", "pandas"])
def test_a_wide_parquet_file_is_refused_before_its_schema_is_built(writer, monkeypatch):
    frame, out = pl.DataFrame(np.ones((2, 300))).with_columns(tags=[1, 2]), io.BytesIO()
    frame.write_parquet(out) if writer == "polars" else frame.to_pandas().to_parquet(out)
    monkeypatch.setattr(pl, "scan_parquet", None)
    with pytest.raises(fl.InputError, match="has 301 columns"):
        open_table(out.getvalue(), column_limit=limits.Limit(300, "columns", ""))


def workbook(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row in (["a", "b"], [1.5, 2.5], [3.5, 4.5]):
            sheet.append(row)
        for address, value in cells.items():
            sheet[address], sheet[address].number_format = value, "0.0"
    book.save(out)
    return out.getvalue()


def test_a_far_cell_is_refused_whatever_the_sheet_declares():
    archive = zipfile.ZipFile(io.BytesIO(workbook(data={"XFD6000": "note"})))
    parts = {
        name: re.sub(b"<dimension[^>]*>", b"", archive.read(name)) for name in archive.namelist()
    }
    with refused("column XFD and row 6,000, so it spans 98,304,000 cells"):
        open_table(zipped(parts))


def test_a_far_style_or_a_far_cell_on_another_sheet_does_no_harm():
    data = workbook(data={"XFD6000": None}, notes={"XFD6000": "note"})
    assert read_values(data)["a"].tolist() == [1.5, 3.5]


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(3, 16384), st.integers(4, 9000)), min_size=1, max_size=5))
def test_the_extent_is_that_of_the_furthest_cells(cells):
    data = workbook(data={f"{get_column_letter(column)}{row}": 1 for column, row in cells})
    width, height = np.max(cells, axis=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sheet_extent, "_BLOCK_BYTES", 97)
        patch.setattr(sheet_extent, "SHEET_CELLS", limits.Limit(width * height - 1, "cells", ""))
        with pytest.raises(fl.InputError, match=f"spans {width * height:,} cells"):
            sheet_extent.require_sheet_fits(zipfile.ZipFile(io.BytesIO(data)), "data")


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -d")
def test_a_sheet_within_the_limit_that_cannot_fit_gets_one_message(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(workbook(data={"XFD3000": "note"}))
    line = f'ulimit -d 1200000; exec "{sys.executable}" -m infoflow entropy a.xlsx'
    found = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert found.returncode == 2 and "XFD and row 3,000, needs about 2.0 GB" in found.stderr


def test_a_gzip_file_is_refused_from_its_first_block():
    data = gzip.compress(b"1,2\n" * 2**22, 6) * 1400
    with refused("unpacks to about .* limit is 10,000,000,000", 70e6):
        open_table(data)


@pytest.mark.parametrize("kind", ["zip", "npz", "mat"])
def test_other_packed_files_are_refused_from_their_declared_size(kind, monkeypatch):
    out, zeros = io.BytesIO(), {"a": np.zeros(10**6)}
    if kind == "zip":
        out.write(zipped({"a.csv": zeros["a"].tobytes()}))
    elif kind == "npz":
        np.savez_compressed(out, **zeros)
    else:
        scipy.io.savemat(out, {"s": zeros}, do_compression=True)
    monkeypatch.setattr(unpacking, "UNPACKED_BYTES", limits.Limit(10**6, "bytes", ""))
    with refused("unpacks to about 8,000,", 2e6):
        open_table(out.getvalue())


def test_a_huge_grid_is_left_out():
    def fill(dataset):
        for name, length in (("time", 3), ("lat", 10**5), ("lon", 10**5)):
            dataset.createDimension(name, length)
        dataset.createVariable("index", "f4", "time")[:] = [1, 2, 3]
        dataset.createVariable("heat", "f4", ("time", "lat", "lon"), chunksizes=(1, 9, 9))

    assert list(read_values(netcdf(fill))) == ["index"]
    with refused("10,000,000,000 values in each row"):
        read_values(netcdf(fill), ["heat"])

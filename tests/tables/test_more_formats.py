import datetime
import gzip
import io
import json
import struct
import sys
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import scipy.io
from click.testing import CliRunner
from table_files import open_table, read_values
from table_formats import WRITERS, netcdf, survey, tarred, written, zipped

import infoflow as fl
from infoflow import InputError
from infoflow._cli import main

SURVEY = survey()
CSV = WRITERS["csv"](SURVEY)
nan = np.nan


def run(content, command, *flags):
    arguments = [command, "-", *flags, "--estimator", "gaussian", "--seed", "0", "--json"]
    return CliRunner().invoke(main, arguments, input=content)


@cache
def ranking_of_the_frame():
    return fl.rank(SURVEY, target="y", rng=0)


@pytest.mark.parametrize("kind", WRITERS)
def test_one_table_gives_one_ranking_in_every_format(kind, tmp_path):
    (tmp_path / "table").write_bytes(WRITERS[kind](SURVEY))
    arguments = ["rank", str(tmp_path / "table"), "--target", "y", "--seed", "0", "--json"]
    found, expected = json.loads(CliRunner().invoke(main, arguments).stdout), ranking_of_the_frame()
    assert found["features"] == list(expected.features) and len(found["features"]) == 4
    assert found["row_counts"] == expected.row_counts.tolist()
    assert found["values"] == pytest.approx(expected.values, abs=1e-9)


@pytest.mark.parametrize("kind", sorted(set(WRITERS) - {"csv", "arff"}))
def test_a_binary_file_cut_short_is_never_read_in_part(kind):
    content = WRITERS[kind](SURVEY)
    with pytest.raises(InputError, match="cut short"):
        read_values(content[: 2 * len(content) // 3 | 1])


def spss(frame, **options):
    return written(lambda path: pyreadstat.write_sav(pd.DataFrame(frame), path, **options))


def test_declared_missing_values_are_gaps_even_with_labels():
    data = spss(
        {"vote": [1, 2, 8, 9, 1], "pay": [1.5, -1, 2.5, -5, 3], "town": list("abXab")},
        variable_value_labels={"vote": {1: "yes", 2: "no", 8: "unsure", 9: "refused"}},
        missing_ranges={"vote": [8, 9], "pay": [{"lo": -9, "hi": -1}], "town": ["X"]},
    )
    expected = {"vote": [1, 0, nan, nan, 1], "pay": [1.5, nan, 2.5, nan, 3]}
    np.testing.assert_equal(read_values(data), expected | {"town": [0, 1, nan, 0, 1]})
    assert open_table(data).read(["vote"])["vote"].nominal


def test_statas_lettered_gaps_and_dates():
    days = [datetime.date(2024, 1, day) for day in (1, 2, 3)]
    frame = pd.DataFrame({"pay": [1.5, "a", 2.5], "day": days})
    data = written(
        lambda path: pyreadstat.write_dta(frame, path, missing_user_values={"pay": ["a"]})
    )
    np.testing.assert_equal(read_values(data, ["pay"])["pay"], [1.5, nan, 2.5])
    np.testing.assert_equal(open_table(data).times("day"), np.array(days, "M8[us]"))


def test_a_measurement_with_a_few_labels_stays_numbers_and_they_are_told(capsys):
    data = spss({"age": [20, 31, 45, 99]}, variable_value_labels={"age": {99: "Refused"}})
    assert read_values(data)["age"].tolist() == [20, 31, 45, 99]
    assert "99 is 'Refused'" in capsys.readouterr().err
    for mark in ("99", "Refused"):
        np.testing.assert_equal(read_values(data, missing=[mark])["age"], [20, 31, 45, nan])


def test_codes_stay_apart_if_they_share_a_label_or_have_none():
    data = spss({"job": [1, 2, 3, 4]}, variable_value_labels={"job": {1: "a", 2: "b", 3: "b"}})
    assert len(set(read_values(data)["job"])) == 4


def test_an_spss_portable_file():
    data = written(lambda path: pyreadstat.write_por(SURVEY[["y"]], path))
    np.testing.assert_allclose(read_values(data)["Y"], SURVEY.y)


def test_sas_takes_value_labels_from_the_catalog_beside_it(tmp_path, monkeypatch):
    frame = pd.DataFrame({"site": [1.0, 2, 3] * 5})
    pyreadstat.write_xport(frame, tmp_path / "a.xpt", variable_format={"site": "SITEF8."})
    # No library for Python writes a catalog.
    catalog = SimpleNamespace(value_labels={"SITEF": {1.0: "x", 2.0: "y", 3.0: "z"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda *_, **__: ({}, catalog))
    arguments = ["entropy", str(tmp_path / "a.xpt")]
    assert "'site' as numbers" in CliRunner().invoke(main, arguments).stderr
    (tmp_path / "formats.sas7bcat").touch()
    assert "'site' as categories" in CliRunner().invoke(main, arguments).stderr


ARFF = """% made up
@RELATION my data
@attribute\t'wind speed'\tINTEGER % knots
@attribute kind{3, 1,'a b', NA}
@attribute note string
@attribute at DATE "yyyy-MM-dd HH:mm"
@data
1.5,3,'it\\'s, é',"2024-01-31 18:30"
% a remark
?,'a b',?,"2024-02-01 00:00"
{0 2,1 NA,3 "2024-02-02 00:00"}
"""


def test_arff_with_text_dates_gaps_and_sparse_rows():
    found = read_values(ARFF, ["wind speed", "kind"])
    np.testing.assert_equal(found, {"wind speed": [1.5, nan, 2], "kind": [0, 2, 1]})
    assert open_table(ARFF).times("at")[0] == np.datetime64("2024-01-31T18:30")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1.5,3", "1.5,7", "7 .* line 8"),
        ("?,'a b',?", "?", "line 10"),
    ],
)
def test_a_fault_in_arff_is_named(old, new, message):
    with pytest.raises(InputError, match=message):
        read_values(ARFF.replace(old, new))


def test_a_relational_attribute_is_left_out():
    nested = ARFF.replace("note string", "note relational\n@attribute inner real\n@end note")
    assert open_table(nested).names == ["wind speed", "kind", "at"]
    np.testing.assert_equal(read_values(nested), read_values(ARFF, ["wind speed", "kind", "at"]))


def stations(calendar="standard", kind="NETCDF4"):
    def fill(dataset):
        for name, length in (("station", 2), ("time", None), ("level", 1), ("ends", 2)):
            dataset.createDimension(name, length)
        dataset.createVariable("station", "f4", "station")[:] = [10.1, 60]
        time = dataset.createVariable("time", "i4", "time")
        time.setncatts(
            {"units": "hours since 2001-02-28 12:00", "calendar": calendar, "bounds": "b"}
        )
        time[:] = [0, 12, 24, 36]
        dataset.createVariable("b", "i4", ("time", "ends"))[:] = np.ones((4, 2))
        heat = dataset.createVariable("heat", "i2", ("time", "level", "station"), fill_value=-99)
        heat.setncatts({"scale_factor": 0.5, "add_offset": 270.0, "valid_max": np.int16(100)})
        heat.set_auto_maskandscale(False)
        heat[:] = np.array([[1, 2], [-99, 4], [5, 101], [7, 8]])[:, None]
        dataset.createVariable("rain", "f4", "time")[:3] = [1, 2, 3]  # the last is never written
        sky = dataset.createVariable("sky", "i1", "time")
        sky.setncatts({"flag_values": np.int8([5, 2]), "flag_meanings": "clear dull"})
        sky[:] = [5, 2, 2, 5]

    return netcdf(fill, kind)


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA"])
def test_netcdf_gives_time_places_gaps_and_flags(kind, capsys):
    data = stations(kind=kind)
    expected = {"heat[10.1]": [270.5, nan, 272.5, 273.5], "heat[60]": [271, 272, nan, 274]}
    expected |= {"rain": [1, 2, 3, nan], "sky": [0, 1, 1, 0]}
    np.testing.assert_equal(read_values(data, ["heat", "rain", "sky"]), expected)
    assert "left out 'station': it does not run along 'time'" in capsys.readouterr().err
    assert open_table(data).names == ["time", *expected]
    times = pd.date_range("2001-02-28 12:00", periods=4, freq="12h").to_numpy()
    np.testing.assert_equal(open_table(data).times("time"), times)


@pytest.mark.parametrize("calendar", ["360_day", "noleap"])
def test_a_models_calendar_keeps_its_even_steps(calendar):
    assert open_table(stations(calendar)).times("time").tolist() == [0, 12, 24, 36]


def test_a_small_classic_file_from_scipy():
    def write(path):
        with scipy.io.netcdf_file(path, "w") as dataset:
            dataset.createDimension("row", 3)
            dataset.createVariable("a", "d", ["row"])[:] = [1, 2, 3]

    assert read_values(written(write))["a"].tolist() == [1, 2, 3]


def test_netcdf_names_the_extra_to_install(monkeypatch):
    data = stations()
    monkeypatch.setitem(sys.modules, "netCDF4", None)
    with pytest.raises(InputError, match="extra 'netcdf': pip install netCDF4"):
        open_table(data)


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_of_several_tables_lists_them(pack):
    data = pack({"d/a.csv": CSV, "d/b.dta": WRITERS["stata 118"](SURVEY[:9]), "d/.DS_Store": b"\0"})
    with pytest.raises(InputError, match=r"2 files .*: 'd/a.csv', 'd/b.dta'\. .*--member"):
        open_table(data)
    assert [len(read_values(data, member=name)["y"]) for name in ("d/a.csv", "b.dta")] == [150, 9]


def test_what_comes_with_a_table_in_a_zip_is_passed_over():
    extras = {"__MACOSX/._a.xlsx": b"\0", "LICENSE": "MIT", "paper.pdf": "%PDF"}
    data = zipped(extras | {"a.xlsx": WRITERS["xlsx"](SURVEY)})
    assert open_table(data).names == list(SURVEY)
    for members in (extras, {}):
        with pytest.raises(InputError, match="holds no table"):
            open_table(zipped(members))


def test_endless_packing_is_refused():
    data = CSV
    for _ in range(6):
        data = gzip.compress(data)
    with pytest.raises(InputError, match="packed over"):
        open_table(data)


BINARIES = {
    "random": np.random.default_rng(0).bytes(5000),
    "floats": np.random.default_rng(0).normal(size=500).tobytes(),
    "samples": np.arange(300, dtype="<i2").tobytes(),
    "signed samples": np.random.default_rng(0).integers(-2000, 2000, 3000, "<i2").tobytes(),
    "zeros": bytes(2000) + b"\1\2" * 60,
    "pdf": b"%PDF-1.4\n" + bytes(range(256)),
    "sqlite": b"SQLite format 3\0" + bytes(range(100)),
}


@pytest.mark.parametrize("kind", BINARIES)
@pytest.mark.parametrize("encoding", [None, "latin-1"])
def test_a_binary_file_is_called_that(kind, encoding):
    with pytest.raises(InputError, match="binary file") as error:
        open_table(BINARIES[kind], encoding=encoding)
    assert "--encoding" not in str(error.value)


def saved(write, *arguments, **keywords):
    out = io.BytesIO()
    write(out, *arguments, **keywords)
    return out.getvalue()


NUMBERS = SURVEY[["noise", "y"]]
ARRAYS = {name: column.to_numpy() for name, column in NUMBERS.items()}
WITH_EXTRAS = {
    "parquet": lambda: saved(
        NUMBERS.assign(
            tags=[["a"]] * 150, band=pd.cut(NUMBERS.y, 3).astype("interval"), more=[{"a": 1}] * 150
        ).to_parquet
    ),
    "polars": lambda: saved(
        pl.DataFrame(ARRAYS).with_columns(tags=pl.concat_arr("y", "noise")).write_parquet
    ),
    "npz": lambda: saved(
        np.savez,
        tags=["noise", "y"],
        **ARRAYS,
        z=ARRAYS["y"] * 1j,
        e=[],
        o=[{}],
        c=np.ones((2,) * 3),
    ),
    "mat": lambda: saved(
        scipy.io.savemat,
        {"tags": np.array(["a", ""], object), "note": "", "e": [], "s": {"t": ""}, **ARRAYS},
    ),
}


@pytest.mark.parametrize("kind", WITH_EXTRAS)
@pytest.mark.parametrize(
    "command", ["rank --target y", "matrix", "graph --lags 1", "entropy", "mi --x * --y y"]
)
def test_what_is_not_asked_for_is_skipped_with_a_note(kind, command):
    found = run(WITH_EXTRAS[kind](), *command.split())
    assert found.stdout == run(saved(np.savez, **ARRAYS), *command.split()).stdout != ""
    assert "left out 'tags'" in found.stderr


def test_an_object_in_a_matlab_file_does_no_harm():
    def element(kind, content):
        return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)

    names = b"".join(element(1, name) for name in (b"results", b"MCOS", b"table"))
    reference = saved(scipy.io.savemat, {"q": np.uint32([1, 2])})[128:]
    opaque = element(14, element(6, struct.pack("<II", 17, 0)) + names + reference)
    np.testing.assert_equal(read_values(saved(scipy.io.savemat, ARRAYS) + opaque), ARRAYS)


def test_asking_for_a_skipped_column_gives_the_reason():
    with pytest.raises(InputError, match="'tags' cannot be used: each cell holds several"):
        read_values(WITH_EXTRAS["parquet"](), ["tags"])


def test_the_targets_length_chooses_among_arrays():
    arrays = ARRAYS | {"test_x": ARRAYS["noise"][:40], "test_y": ARRAYS["y"][:40]}
    found = json.loads(run(saved(np.savez, **arrays), "rank", "--target", "test_y").stdout)
    ranking = fl.rank(arrays, target="test_y", estimator="gaussian")
    assert found["features"] == list(ranking.features) == ["test_x"]
    assert ranking.skipped["y"] == "it has 150 rows, not 40"

"""One table, written in each format by that format's usual library."""

import gzip
import io
import tarfile
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import arff
import netCDF4
import numpy as np
import pandas as pd
import pyreadstat
import scipy.io

REGIONS = ["APAC", "EU", "NA"]
BANDS = ["18-64", "<18", ">64"]


def survey(n_rows: int = 150) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    region, band = rng.integers(3, size=(2, n_rows))
    dose, noise, error = rng.normal(size=(3, n_rows)).round(3)
    return pd.DataFrame(
        {
            "region": np.array(REGIONS)[region],
            "age": np.array(BANDS)[band],
            "dose": np.where(np.arange(n_rows) % 17 == 3, np.nan, dose),
            "noise": noise,
            "y": (2 * (region == 2) + (band == 1) + 0.6 * dose + 0.7 * error).round(3),
        }
    )


def written(write: Callable[[str], object], suffix: str = "") -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        write(f"{folder}/table{suffix}")
        return Path(f"{folder}/table{suffix}").read_bytes()


def zipped(members: dict[str, bytes | str]) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(members: dict[str, bytes]) -> bytes:
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return out.getvalue()


def netcdf(fill: Callable[[netCDF4.Dataset], object], kind: str = "NETCDF4") -> bytes:
    def write(path):
        with netCDF4.Dataset(path, "w", format=kind) as dataset:
            fill(dataset)

    return written(write)


def _as_netcdf(frame, kind):
    def fill(dataset):
        dataset.createDimension("row", len(frame))
        dataset.createDimension("letters", 5)
        for name, column in frame.items():
            if column.dtype == float:
                variable = dataset.createVariable(name, "f8", "row", fill_value=-999.0)
                variable[:] = np.ma.masked_invalid(column.to_numpy())
            elif kind == "NETCDF4":
                dataset.createVariable(name, str, "row")[:] = column.to_numpy(object)
            else:
                letters = column.to_numpy().astype("S5").view("S1").reshape(-1, 5)
                dataset.createVariable(name, "S1", ("row", "letters"))[:] = letters

    return netcdf(fill, kind)


def _as_arff(frame):
    kinds = {"region": REGIONS, "age": BANDS}
    attributes = [(name, kinds.get(name, "REAL")) for name in frame]
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return arff.dumps({"relation": "survey", "attributes": attributes, "data": rows}).encode()


def _as_spss(frame, **options):
    coded = frame.assign(region=frame.region.map(REGIONS.index), dose=frame.dose.fillna(-99))
    options |= {"variable_value_labels": {"region": dict(enumerate(REGIONS))}}
    return written(
        lambda path: pyreadstat.write_sav(coded, path, missing_ranges={"dose": [-99]}, **options)
    )


def _as_stata(frame, version):
    labelled = frame.astype({"region": "category"})
    return written(lambda path: labelled.to_stata(path, write_index=False, version=version))


def _arrays(frame, text):
    return {name: it.to_numpy(float if it.dtype == float else text) for name, it in frame.items()}


def _as_csv(frame):
    return frame.to_csv(index=False).encode()


WRITERS: dict[str, Callable[[pd.DataFrame], bytes]] = {
    "csv": _as_csv,
    "gzip": lambda frame: gzip.compress(_as_csv(frame)),
    "zip": lambda frame: zipped({"data/survey.csv": _as_csv(frame), "README.txt": "A survey"}),
    "tar": lambda frame: tarred({"./survey.csv": _as_csv(frame)}),
    "xlsx": lambda frame: written(lambda path: frame.to_excel(path, index=False), ".xlsx"),
    "parquet": lambda frame: written(frame.to_parquet),
    "stata 114": lambda frame: _as_stata(frame, 114),
    "stata 118": lambda frame: _as_stata(frame, 118),
    "spss": _as_spss,
    "spss compressed": lambda frame: _as_spss(frame, compress=True),
    "sas transport": lambda frame: written(lambda path: pyreadstat.write_xport(frame, path)),
    "arff": _as_arff,
    "netcdf 3": lambda frame: _as_netcdf(frame, "NETCDF3_CLASSIC"),
    "netcdf 4": lambda frame: _as_netcdf(frame, "NETCDF4"),
    "npz": lambda frame: written(lambda path: np.savez(path, **_arrays(frame, str)), ".npz"),
    "mat": lambda frame: written(
        lambda path: scipy.io.savemat(path, _arrays(frame, object)), ".mat"
    ),
}

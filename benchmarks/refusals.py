"""What it costs to refuse each input past a stated limit, under a cap on memory and time.

Linux only. Exits with 1 if one takes 1 s or 100 MB beyond start-up, or ends in any other way.
"""

import contextlib
import gzip
import importlib
import io
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

CASES = {
    "Matrix of 100,000 columns, CSV": "matrix wide.csv",
    "Matrix of 100,000 columns, npy": "matrix wide.npy",
    "Matrix of 100,000 columns, Parquet": "matrix wide.parquet",
    "Graph of 100,000 columns, CSV": "graph wide.csv --lags 1",
    "Ten million lags": "lag-scan two.csv --source a --target b --max-lag 10000000",
    "A note in cell XFD6000": "entropy far.xlsx",
    "gzip that unpacks to 23 GB": "entropy large.gz",
    "zip that declares 20 GB": "entropy large.zip",
}
CAPS = {resource.RLIMIT_AS: 2 * 10**9, resource.RLIMIT_CPU: 20}


def write_inputs(folder: Path) -> None:
    import numpy as np
    import openpyxl
    import polars as pl

    wide = np.random.default_rng(0).normal(size=(20, 100_000))
    np.save(folder / "wide.npy", wide)
    pl.DataFrame(wide).write_csv(folder / "wide.csv")
    pl.DataFrame(wide).write_parquet(folder / "wide.parquet")
    pl.DataFrame({"a": wide[0, :500], "b": wide[1, :500]}).write_csv(folder / "two.csv")
    book = openpyxl.Workbook()
    for row in [["a", "b"], *wide[:, :2].tolist()]:
        book.active.append(row)
    book.active["XFD6000"] = "note"
    book.save(folder / "far.xlsx")
    (folder / "large.gz").write_bytes(gzip.compress(b"1,2\n" * 2**22) * 1400)
    with zipfile.ZipFile(folder / "large.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", b"1,2\n" * 2**20)
        archive.filelist[0].file_size = 2 * 10**10


def peak_megabytes() -> float:
    """`ru_maxrss` would start from the parent's."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1000


def refuse(name: str) -> int:
    for kind, cap in CAPS.items():
        resource.setrlimit(kind, (cap, cap))
    from infoflow._cli import main as command

    arguments = CASES[name].split()
    for module in ("_tables", f"_cli.{arguments[0].replace('-', '_')}"):
        importlib.import_module(f"infoflow.{module}")
    start, before = time.process_time(), peak_megabytes()
    with contextlib.redirect_stderr(io.StringIO()) as told, contextlib.suppress(SystemExit):
        command(arguments)
    seconds, megabytes = time.process_time() - start, peak_megabytes() - before
    print(f"| {name} | {seconds:.2f} s | {megabytes:.0f} MB |")
    return int(seconds >= 1 or megabytes >= 100 or "the limit is" not in told.getvalue())


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        script = [sys.executable, str(Path(__file__).resolve())]
        missed = [name for name in CASES if subprocess.run([*script, name], cwd=folder).returncode]
    print(f"Target, under 1 s and 100 MB: {f'MISSED by {missed}' if missed else 'met'}")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(refuse(sys.argv[1]) if sys.argv[1:] else main())

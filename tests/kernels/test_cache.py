import errno
import os
import shutil
import subprocess
import sys

from numba.core.caching import IndexDataCacheFile

from infoflow._kernels import jit

KERNEL = """
from constants import STEP
from jit import kernel

@kernel()
def advance(x):
    return x + STEP

print(advance(1), len(advance.stats.cache_hits))
"""


def test_a_change_to_an_imported_constant_reaches_a_cached_kernel(tmp_path):
    shutil.copy(jit.__file__, tmp_path)
    (tmp_path / "advance.py").write_text(KERNEL)

    def value_and_hits(step):
        (tmp_path / "constants.py").write_text(f"STEP = {step}")
        command = [sys.executable, "-B", "-c", "import advance"]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert [value_and_hits(step) for step in (1, 1, 5)] == [["2", "0"], ["2", "1"], ["6", "0"]]


def test_a_cache_that_cannot_be_read_or_written_stops_nothing(monkeypatch):
    attempts = []

    def fail(*arguments):
        attempts.append(arguments)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "load", fail)
    monkeypatch.setattr(IndexDataCacheFile, "save", fail)
    assert jit.kernel()(lambda x: 2 * x)(21) == 42 and len(attempts) == 2

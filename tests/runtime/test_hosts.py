"""The library inside other people's programs: threads, forks and read-only installs."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import infoflow as fl

X, NOISE = np.random.default_rng(0).normal(size=(2, 500))
ESTIMATORS = ["gaussian", "ksg"] * 3


def estimate(estimator):
    return fl.mutual_information(X, X + NOISE, estimator=estimator, rng=0, n_jobs=2).value


def test_calls_from_several_threads_agree_and_leave_blas_as_found():
    expected = list(map(estimate, ESTIMATORS))
    before = threadpool_info()
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(estimate, ESTIMATORS)) == expected
    assert threadpool_info() == before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_calls_after_a_fork_agree():
    expected = list(map(estimate, ESTIMATORS))
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        assert list(pool.map(estimate, ESTIMATORS, timeout=120)) == expected


def test_an_install_with_nowhere_to_cache_works(tmp_path):
    # A file in the place of each cache folder stops even root, who ignores permissions.
    package = tmp_path / "infoflow"
    shutil.copytree(Path(fl.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in {path.parent for path in package.rglob("*.py")}:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "home"))
    np.save(tmp_path / "a.npy", np.c_[X, X + NOISE])
    before = set(tmp_path.rglob("*"))

    words = [
        "-m",
        "infoflow",
        "mi",
        "a.npy",
        "--x",
        "0",
        "--y",
        "1",
        "--estimator",
        "ksg",
        "--seed",
        "0",
    ]
    done = subprocess.run(
        [sys.executable, *words], cwd=tmp_path, env=os.environ | blocked, capture_output=True
    )
    assert f"= {estimate('ksg'):.4f} nats" in done.stdout.decode(), done.stderr
    assert set(tmp_path.rglob("*")) == before

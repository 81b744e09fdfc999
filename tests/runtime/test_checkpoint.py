import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from series_examples import chain

import infoflow as fl
from infoflow._runtime import Run
from infoflow._runtime.checkpoint import Checkpoint

KEYS = [("a",), ("b", "é\n"), ("c",)]
OPTIONS = {"lags": 1, "estimator": "gaussian", "n_resamples": 19, "correction": "none", "n_jobs": 1}
KILLED_IN_THE_FOURTH_LINK = f"""
import itertools, os, signal, sys
import numpy as np
import infoflow as fl
from infoflow._series.links import Links

measure, calls = Links._measure, itertools.count()
Links._measure = lambda *a: measure(*a) if next(calls) < 3 else os.kill(os.getpid(), signal.SIGKILL)
fl.directed_information_graph(np.load(sys.argv[1]), checkpoint=sys.argv[2], **{OPTIONS})
"""


def resume(path, performed=None, run=None):
    def task(key, run):
        if performed is not None:
            performed.append(key)
        return [run.generator().random(), float("inf")]

    return Checkpoint(path, {"data": "x"}, run or Run(0), True).map(task, KEYS, "work")


def graph(path, data=None, **options):
    data = chain(60) if data is None else data
    return fl.directed_information_graph(data, checkpoint=path, **OPTIONS | {"rng": 0} | options)


def test_a_file_cut_at_any_byte_carries_on_with_what_is_left(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    path, expected = tmp_path / "run", resume(None)
    assert resume(path) == expected
    whole = path.read_bytes()
    for length in range(len(whole) + 1):
        path.write_bytes(whole[:length])
        first, second = [], []
        assert resume(path, first) == resume(path, second) == expected
        n_whole = max(whole[: length + 1].count(b"\n") - 1, 0)
        assert (first, second) == (KEYS[n_whole:], [])


def test_a_damaged_line_is_done_again(tmp_path):
    path, performed = tmp_path / "run", []
    expected = resume(path)
    path.write_bytes(path.read_bytes().replace(b'"c"], [0.', b'"c"], [7.'))
    assert resume(path, performed) == expected and performed == [("c",)]


def test_an_executors_outputs_are_kept_when_a_later_task_fails(tmp_path):
    def task(key, run):
        return 1 / (key != KEYS[-1])

    performed = []
    with ThreadPoolExecutor(1) as executor, pytest.raises(ZeroDivisionError):
        Checkpoint(tmp_path, {"data": "x"}, Run(0, executor=executor), True).map(task, KEYS, "work")
    assert resume(tmp_path, performed)[:2] == [1, 1] and performed == KEYS[-1:]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_graph_ends_as_an_unbroken_one_with_its_seed(tmp_path):
    data, path = np.column_stack(list(chain(60).values())), tmp_path / "run"
    np.save(tmp_path / "data.npy", data)
    command = [sys.executable, "-c", KILLED_IN_THE_FOURTH_LINK, tmp_path / "data.npy", path]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    assert len(path.read_bytes().splitlines()) == 1 + 3
    resumed = graph(path, data, rng=None)
    assert len(path.read_bytes().splitlines()) == 1 + 6
    assert resumed == graph(None, data, rng=resumed.seed)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": chain(60, seed=1)}, "other data"),
        ({"groups": np.arange(60) // 30}, "other data"),
        ({"lags": 2}, "lags was 1 and is now 2"),
        ({"rng": 1}, "seed was 0 and is now 1"),
        ({"estimator": fl.Gaussian(copula=False)}, "copula was True"),
        ({"instantaneous": True}, "instantaneous was False"),
    ],
)
def test_another_call_is_refused_and_changes_nothing(tmp_path, change, message):
    graph(path := tmp_path / "run")
    before = path.read_bytes()
    with pytest.raises(fl.InputError, match=message):
        graph(path, **change)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a,b\n1,2\n", "not a checkpoint"),
        (b"notes", "not a checkpoint"),
        (b'{"format": "infoflow checkpoint", "format_version": 2}\n', "format version 2"),
        (b'{"format": "infoflow checkpoint", "form\n', "damaged"),
    ],
)
def test_a_foreign_file_is_left_alone(tmp_path, content, message):
    (path := tmp_path / "run").write_bytes(content)
    with pytest.raises(fl.InputError, match=message):
        resume(path)
    assert path.read_bytes() == content


def test_a_checkpoint_from_another_release_carries_on(tmp_path):
    path, performed = tmp_path / "run", []
    whole = resume(path)
    path.write_bytes(path.read_bytes().replace(fl.__version__.encode(), b"0.0.1", 1))
    with pytest.warns(UserWarning, match="begun by infoflow 0.0.1"):
        assert resume(path, performed) == whole
    assert performed == []


@pytest.mark.parametrize("event", ["deleted", "replaced", "overwritten"])
def test_a_run_writes_only_to_the_file_that_it_checked(tmp_path, event):
    path = tmp_path / "run"
    first = Checkpoint(path, {"data": "other"}, Run(1), True)
    path.write_bytes(b"") if event == "overwritten" else path.unlink()
    if event != "deleted":
        Checkpoint(path, {"data": "x"}, Run(0), True)
    with pytest.warns(UserWarning, match="deleted or replaced") as told:
        assert first.map(lambda key, run: "first", KEYS, "work") == ["first"] * 3
    assert len(told) == 1 and path.exists() == (event != "deleted")
    assert resume(path) == resume(None)


def test_a_copy_with_other_line_ends_keeps_its_finished_tasks(tmp_path):
    path, performed = tmp_path / "run", []
    expected = resume(path)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert resume(path, performed) == expected and not performed

"""What dies or fails costs time or ends in an error, and never hangs."""

import gc
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from types import SimpleNamespace

import dask.config
import numpy as np
import pytest
from click.testing import CliRunner
from cluster_tasks import Cargo, die, draw, draw_or_die_once, fail
from distributed import Client
from local_cluster import DEADLINE, Cluster, wait_until

import infoflow as fl
from infoflow._cli import main
from infoflow._runtime import Run
from infoflow._runtime.cluster import watch

PATIENCE = "distributed.comm.timeouts.connect"


def on(client):
    return Run.start(0, -1, "cpu", client, False)


def count_held(client):
    gc.collect()  # an earlier test's traceback holds its data until a full collection
    return client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))


@pytest.fixture
def workerless(tmp_path):
    cluster = Cluster(tmp_path)
    client = Client(cluster.address, timeout=DEADLINE, set_as_default=False)
    yield cluster, client
    cluster.close()
    client.close()


@pytest.mark.parametrize("error", [KeyError("broken"), fl.InputError("broken")])
def test_a_task_that_always_fails_raises_its_error_and_leaves_no_work(error, client):
    with pytest.raises(type(error), match="broken"):
        on(client).map(partial(fail, error), range(50), "work")
    wait_until(lambda: count_held(client) <= 1)  # the traceback may still hold the data


def test_killing_the_only_worker_that_holds_the_data_costs_only_time(
    client, shared_cluster, tmp_path
):
    task = partial(draw_or_die_once, tmp_path / "died", Cargo(tmp_path, np.arange(1e5)))
    found = on(client).map(task, [0], "work")
    wait_until(lambda: sum(worker.poll() is not None for worker in shared_cluster.workers) == 1)
    assert found == Run(0).map(task, [0], "work")


def test_a_worker_killed_in_mid_run_costs_only_time(client, shared_cluster, tmp_path):
    task = partial(draw_or_die_once, tmp_path / "died", Cargo(tmp_path, np.arange(1e5)))
    found = on(client).map(task, range(-20, 20), "work")
    wait_until(lambda: sum(worker.poll() is not None for worker in shared_cluster.workers) == 1)
    assert found == Run(0).map(task, range(-20, 20), "work")


def test_a_task_that_kills_every_worker_is_named(client, shared_cluster):
    with pytest.raises(ChildProcessError, match="'Testing links' was on 2 workers in turn"):
        on(client).map(die, [0], "Testing links")
    assert [worker.wait(DEADLINE) for worker in shared_cluster.workers] == [-signal.SIGKILL] * 2


def test_a_scheduler_without_workers_or_frozen_ends_in_an_error(workerless, monkeypatch):
    cluster, client = workerless
    monkeypatch.setattr(watch, "time", SimpleNamespace(monotonic=count(step=31).__next__))
    with pytest.raises(ConnectionError, match="has had no workers for 30 s"):
        on(client).map(draw, range(3), "work")
    cluster.scheduler.send_signal(signal.SIGSTOP)
    with dask.config.set({PATIENCE: "0.2s"}), pytest.raises(ConnectionError, match="not answer"):
        on(client).map(draw, range(3), "work")


def test_a_scheduler_killed_in_mid_run_ends_in_an_error(workerless):
    cluster, client = workerless
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(on(client).map, draw, range(3), "work")
        wait_until(lambda: count_held(client) == 4)
        cluster.scheduler.kill()
        with pytest.raises(ConnectionError, match=f"scheduler at {cluster.address}"):
            waiting.result(DEADLINE)
    wait_until(lambda: client.status != "running")
    with pytest.raises(ConnectionError, match="is gone"):
        on(client).map(draw, range(3), "work")


def test_a_command_whose_scheduler_dies_ends_with_one_message(workerless, tmp_path):
    cluster, client = workerless
    series = np.random.default_rng(0).normal(size=(100, 2))
    np.savetxt(tmp_path / "series.csv", series, delimiter=",", header="a,b", comments="")
    words = ["graph", tmp_path / "series.csv", "--lags=1", "--scheduler", cluster.address]
    command = [sys.executable, "-m", "infoflow", *words]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: process.poll() is not None or count_held(client) > 1)
        cluster.scheduler.kill()
        messages = process.communicate(timeout=DEADLINE)[1]
    assert process.returncode == 2
    assert f"Error: the Dask scheduler at {cluster.address}" in messages
    assert "Traceback" not in messages


def entropy(tmp_path, address):
    (tmp_path / "rows.csv").write_text("x\n1\n2\n")
    words = ["entropy", str(tmp_path / "rows.csv"), "--sigma=1", "--scheduler", address]
    result = CliRunner().invoke(main, words)
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr


def test_a_command_names_a_scheduler_that_is_not_there(tmp_path):
    with socket.socket() as reserved, dask.config.set({PATIENCE: "0.2s"}):
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert f"no Dask scheduler answers at {address}" in entropy(tmp_path, address)


def test_a_command_names_a_bad_address_and_a_missing_extra(tmp_path, monkeypatch):
    assert "must be like tcp://HOST:PORT" in entropy(tmp_path, "")
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install distributed" in entropy(tmp_path, "")

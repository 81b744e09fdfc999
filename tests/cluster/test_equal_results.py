"""A cluster gives the numbers of local threads, bit for bit."""

import json
import sys
from functools import partial

import numpy as np
import psutil
import pytest
from click.testing import CliRunner
from cluster_tasks import Cargo, draw, meet
from local_cluster import wait_until

import infoflow as fl
from infoflow._cli import main
from infoflow._runtime import Run
from infoflow._runtime.cluster import connect
from infoflow._runtime.cluster.payload import Payload

pytestmark = pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")

CHAIN = fl.datasets.gaussian_chain(300, rng=0)
SERIES = fl.datasets.autoregressive_network(300, n_series=4, rng=0).data
POINTS = np.random.default_rng(0).normal(size=(5000, 2))
ON_CHAIN = {"x": CHAIN.x, "y": CHAIN.y, "given": CHAIN.z}
CALLS = {
    "links": partial(fl.directed_information_graph, SERIES, lags=1, estimator="gaussian"),
    "permutations": partial(fl.independence_test, **ON_CHAIN, estimator="ksg", n_resamples=19),
    "trials": partial(
        fl.mutual_information, **ON_CHAIN, estimator=fl.Classifier(n_trials=2, epochs=2)
    ),
    "densities": partial(fl.mutual_information, SERIES[:, :2], SERIES[:, :2] + POINTS[:300]),
    "ranking": partial(fl.rank, SERIES, target=0),
    "pairs": partial(fl.pairwise, SERIES),
    "mixture sums": partial(fl.smoothed_entropy, POINTS, sigma=0.1, n_draws=1),
}


def on(client):
    return Run.start(0, -1, "cpu", client, False)


def count_tasks(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_results_equal_the_local_ones(call, client):
    before = count_tasks(client)
    assert call(rng=0, device="cpu", executor=client) == call(rng=0, device="cpu")
    assert count_tasks(client) > before


def test_data_goes_to_each_worker_once_and_is_dropped_after_the_call(client, tmp_path):
    task, run = partial(draw, Cargo(tmp_path, np.arange(2e6))), on(client)
    before = count_tasks(client)
    assert run.map(task, range(40), "work") == Run(0).map(task, range(40), "work")
    openers = [path.name.partition("-")[0] for path in tmp_path.iterdir()]
    assert len(openers) == len(set(openers)) > 0
    run.map(task, range(40), "more")
    assert count_tasks(client) == before + 1 + 2 * 40  # one upload served both maps
    del run
    wait_until(lambda: not any(client.has_what().values()))


def test_two_tasks_take_two_workers_and_one_thread_each(client, tmp_path):
    (first, *threads), (second, *others) = on(client).map(partial(meet, tmp_path), [0, 1], "work")
    assert first != second
    assert threads == others == [1, {1}]


def test_a_checkpoint_from_a_cluster_serves_a_local_call(client, tmp_path):
    graph = partial(CALLS["links"], rng=0, checkpoint=tmp_path / "graph")
    remote = graph(executor=client)
    stored = (tmp_path / "graph").read_bytes()
    assert stored.count(b"Testing links") == 12
    assert graph() == remote
    assert (tmp_path / "graph").read_bytes() == stored


def test_a_command_takes_the_address_of_a_scheduler(client, tmp_path):
    np.savetxt(tmp_path / "series.csv", SERIES, delimiter=",", header="a,b,c,d", comments="")
    words = ["graph", str(tmp_path / "series.csv"), "--lags=1", "--estimator=gaussian", "--seed=0"]
    before = count_tasks(client)
    remote = CliRunner().invoke(main, [*words, "--json", "--scheduler", client.scheduler.address])
    local = CliRunner().invoke(main, [*words, "--json"])
    assert json.loads(remote.stdout) == json.loads(local.stdout)
    assert count_tasks(client) >= before + 12


def test_every_command_that_takes_a_seed_takes_a_scheduler():
    flags = [{it.opts[0] for it in command.params} for command in main.commands.values()]
    assert {"--scheduler" in it for it in flags if "--seed" in it} == {True}


def test_the_scheduler_never_imports_the_package(client):
    CALLS["links"](executor=client)
    assert not client.run_on_scheduler(eval, "'infoflow' in __import__('sys').modules")


def test_a_scheduler_file_leads_to_its_own_scheduler(shared_cluster):
    with connect(str(shared_cluster.folder / "scheduler.json")) as client:
        assert client.scheduler.address == shared_cluster.address


def test_a_worker_with_another_release_is_refused():
    with pytest.raises(fl.InputError, match=r"the caller has 0\.0\.0"):
        Payload(b"", "0.0.0").task()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems may hide a process's sockets")
def test_the_cluster_of_these_tests_listens_on_loopback_only(client, shared_cluster):
    processes = [shared_cluster.scheduler, *shared_cluster.workers]
    sockets = [it for process in processes for it in psutil.Process(process.pid).net_connections()]
    assert {it.laddr.ip for it in sockets} == {"127.0.0.1"}

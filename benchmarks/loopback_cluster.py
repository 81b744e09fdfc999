"""A Dask scheduler and single-threaded workers on 127.0.0.1, and what a graph costs on them."""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil
from distributed import Client, get_task_stream

import infoflow as fl

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cost(NamedTuple):
    graph: fl.InformationGraph
    wall: float
    scheduler_cpu: float
    caller_cpu: float
    loopback_bytes: int
    tasks: list[dict]  # Dask's task stream

    @property
    def task_seconds(self) -> list[float]:
        spans = (span for task in self.tasks for span in task["startstops"])
        return [span["stop"] - span["start"] for span in spans if span["action"] == "compute"]


class Cluster:
    def __init__(self, stack: ExitStack) -> None:
        self._stack, self.workers = stack, []
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        contact = self._folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", contact)
        while not (contact.exists() and contact.read_text().rstrip().endswith("\n}")):
            if self.scheduler.poll() is not None:
                sys.exit("the scheduler did not start")
            time.sleep(0.05)
        self.client = stack.enter_context(Client(json.loads(contact.read_text())["address"]))

    def add_worker(self) -> None:
        flags = ["--no-nanny", "--nthreads", "1", "--local-directory", self._folder]
        self.workers.append(self._start("worker", self.client.scheduler.address, *flags))
        self.client.wait_for_workers(len(self.workers), timeout=120)

    def graph(self, n_series: int, n_rows: int, estimator: str) -> Cost:
        data = fl.datasets.autoregressive_network(n_rows, n_series=n_series, rng=0).data
        with warnings.catch_warnings(), get_task_stream(self.client) as stream:
            warnings.simplefilter("ignore", fl.EstimationWarning)
            before = self._meters()
            graph = fl.directed_information_graph(
                data, lags=2, estimator=estimator, rng=0, executor=self.client, progress=False
            )
            used = [after - start for after, start in zip(self._meters(), before, strict=True)]
        return Cost(graph, *used, stream.data)

    def _meters(self) -> tuple[float, float, float, int]:
        cards = psutil.net_io_counters(pernic=True)
        sent = cards["lo" if "lo" in cards else "lo0"].bytes_sent
        return time.perf_counter(), sum(self.scheduler.cpu_times()[:2]), time.process_time(), sent

    def _start(self, role: str, *words: object) -> psutil.Popen:
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *words, *LOOPBACK]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process


@contextmanager
def loopback_cluster() -> Iterator[Cluster]:
    with ExitStack() as stack:
        yield Cluster(stack)

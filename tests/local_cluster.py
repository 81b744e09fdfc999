"""A real Dask scheduler and worker processes, all on 127.0.0.1."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

# Without these, Dask looks up an outside address, and serves HTTP on every interface.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
DEADLINE = 300  # seconds; it only stops a broken test from hanging


def wait_until(holds):
    deadline = time.monotonic() + DEADLINE
    while not holds():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


class Cluster:
    def __init__(self, folder):
        self.folder, self.workers = folder, []
        contact = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", contact)
        wait_until(lambda: contact.exists() and contact.read_text().rstrip().endswith("\n}"))
        self.address = json.loads(contact.read_text())["address"]

    def keep_workers(self, count, client):
        """Start workers until `count` are alive. No nanny restarts one that is killed."""
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        for _ in range(count - len(self.workers)):
            flags = ["--no-nanny", "--nthreads", "1", "--local-directory", self.folder]
            self.workers.append(self._start("worker", self.address, *flags))
        client.wait_for_workers(count, timeout=DEADLINE)

    def close(self):
        for process in [*self.workers, self.scheduler]:
            process.kill()
            process.wait()

    def _start(self, role, *words):
        settings = {
            "PYTHONPATH": str(Path(__file__).parent),  # for cluster_tasks
            "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1",
            # The dashboard's routes and the profiler would take most of the tests' time.
            "DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES": "[]",
            "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]",
            "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
            "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
        }
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *words, *LOOPBACK]
        with (self.folder / f"{role}.log").open("a") as log:
            return subprocess.Popen(command, env=os.environ | settings, stdout=log, stderr=log)

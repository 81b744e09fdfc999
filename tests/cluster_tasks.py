"""Tasks that the workers of `local_cluster` can import."""

import os
import signal
import uuid

from local_cluster import wait_until
from threadpoolctl import threadpool_info


class Cargo:
    """Leaves a file in `folder` each time that it is unpickled."""

    def __init__(self, folder, values):
        self.folder, self.values = folder, values

    def __setstate__(self, state):
        vars(self).update(state)
        (self.folder / f"{os.getpid()}-{uuid.uuid4()}").touch()


def draw(cargo, item, run):
    return cargo.values[item] + run.generator().random()


def meet(folder, item, run):
    """Ends only if two tasks run at once."""
    (folder / str(item)).touch()
    wait_until(lambda: len(list(folder.iterdir())) == 2)
    blas = {it["num_threads"] for it in threadpool_info() if it["user_api"] == "blas"}
    return os.getpid(), run.n_jobs, blas


def draw_or_die_once(marker, cargo, item, run):
    if item == 0 and not marker.exists():
        marker.touch()
        die(item, run)
    return draw(cargo, item, run)


def die(item, run):
    os.kill(os.getpid(), signal.SIGKILL)


def fail(error, item, run):
    raise error

"""Seeds, threads, devices and progress: how work runs, never what it computes."""

from infoflow._runtime.memory import require_memory
from infoflow._runtime.run import Progress, Run, TaskExecutor
from infoflow._runtime.seeds import Seed, resolve_seed, stream
from infoflow._runtime.threads import single_threaded_blas, single_threaded_torch

__all__ = [
    "Progress",
    "Run",
    "Seed",
    "TaskExecutor",
    "require_memory",
    "resolve_seed",
    "single_threaded_blas",
    "single_threaded_torch",
    "stream",
]

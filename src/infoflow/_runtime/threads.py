"""Holds BLAS and torch to one thread per task, so that no result depends on `n_jobs`."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

_lock = threading.Lock()
_blas_users = 0
_blas_limits: threadpool_limits

if hasattr(os, "register_at_fork"):  # a child must not inherit a lock that another thread holds
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The limit is process-wide, so the last of several concurrent users lifts it."""
    global _blas_users, _blas_limits
    with _lock:
        if _blas_users == 0:
            _blas_limits = threadpool_limits(1, user_api="blas")
        _blas_users += 1
    try:
        yield
    finally:
        with _lock:
            _blas_users -= 1
            if _blas_users == 0:
                _blas_limits.restore_original_limits()


@contextmanager
def single_threaded_torch() -> Iterator[None]:
    """Use in the thread that calls torch; other threads keep their own count."""
    import torch

    with _lock:
        found = torch.get_num_threads()
        if found > 1:
            _set_torch_threads_here(1)
    try:
        yield
    finally:
        if found > 1:
            with _lock:
                _set_torch_threads_here(found)


def _set_torch_threads_here(count: int) -> None:
    # torch keeps a count per thread, but setting it also sets the default of threads that start
    # later. A throwaway thread reads that default, and another puts it back.
    import torch

    default: list[int] = []
    _in_new_thread(lambda: default.append(torch.get_num_threads()))
    torch.set_num_threads(count)
    _in_new_thread(lambda: torch.set_num_threads(default[0]))


def _in_new_thread(action: Callable[[], None]) -> None:
    thread = threading.Thread(target=action)
    thread.start()
    thread.join()

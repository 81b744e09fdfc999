"""Ctrl-C."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stopping_at_once() -> Iterator[None]:
    """Let the system end the process: Python's own handler waits for compiled code to return.

    No cleanup runs, so whatever a command saves must be written atomically.
    """
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler or not _in_main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def keeping_interrupt() -> Iterator[None]:
    """Import Polars inside this. Its handler passes Ctrl-C to a function, but not to the system."""
    if signal.getsignal(signal.SIGINT) != signal.SIG_DFL or not _in_main_thread():
        yield
        return
    signal.signal(signal.SIGINT, _stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def _stop(number: int, frame: object) -> None:
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()

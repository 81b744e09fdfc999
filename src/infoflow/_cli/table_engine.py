"""Loads Polars, which aborts the process where it runs out of memory."""

import ctypes
import importlib
import os
import platform
import sys

from infoflow._cli.interrupt import keeping_interrupt
from infoflow._runtime import has_process_limit, require_memory

_WORKING_BYTES = 120e6
_LIBRARY_BYTES = 160e6
_M_ARENA_MAX = -8  # from glibc's malloc.h


def load_reader() -> None:
    if "polars" not in sys.modules:
        if has_process_limit():
            _spare_address_space()
        require_memory(_WORKING_BYTES, "the table reader", "Allow more.", mapped=_LIBRARY_BYTES)
    with keeping_interrupt():
        importlib.import_module("infoflow._tables")


def _spare_address_space() -> None:
    """Both allocators reserve room for each thread, and `ulimit` counts it even if unused."""
    os.environ.setdefault("POLARS_MAX_THREADS", "2")
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1,retain:false")
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)

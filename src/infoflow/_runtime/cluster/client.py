"""Recognising a Dask `Client`, and making one."""

import sys
from pathlib import Path
from typing import Any

from infoflow._errors import InputError


def adapt(executor: Any) -> Any:
    """A Dask `Client` gets a wrapper that lasts for one call; other executors stay as they are."""
    client_class = getattr(sys.modules.get("distributed"), "Client", ())
    if not isinstance(executor, client_class):
        return executor

    from infoflow._runtime.cluster.executor import ClusterExecutor

    return ClusterExecutor(executor)


def connect(address: str) -> Any:
    """A `Client` of the scheduler at `address` or in that scheduler file. The caller closes it."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: pip install distributed") from None

    is_file = Path(address).is_file()  # Dask would wait for ever for one that is not there
    if not is_file and not address.rpartition(":")[2].isdecimal():
        raise InputError(
            "the scheduler's address must be like tcp://HOST:PORT, or a scheduler file that "
            f"exists, not {address!r}"
        )
    try:
        return Client(**{"scheduler_file" if is_file else "address": address}, set_as_default=False)
    except (OSError, ValueError, TypeError, OverflowError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None

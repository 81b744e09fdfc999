"""Work on a Dask cluster. The modules of this package load `distributed`; this file does not."""

import sys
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
    """A `Client` of the scheduler at `address`, which the caller closes."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: pip install 'infoflow[cluster]'") from None

    if not address.rpartition(":")[2].isdecimal():
        raise InputError(f"the scheduler's address must be like tcp://HOST:PORT, not {address!r}")
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, OverflowError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None

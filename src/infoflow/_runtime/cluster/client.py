"""Recognising a Dask `Client`, and making one."""

import sys
from pathlib import Path
from typing import Any

from infoflow._errors import InputError

_TLS_SETTINGS = "Dask's settings distributed.comm.tls.ca-file, .client.cert and .client.key"


def adapt(executor: Any) -> Any:
    """A Dask `Client` gets a wrapper that lasts for one call; other executors stay as they are."""
    client_class = getattr(sys.modules.get("distributed"), "Client", ())
    if not isinstance(executor, client_class):
        return executor

    from infoflow._runtime.cluster.executor import ClusterExecutor

    return ClusterExecutor(executor)


def connect(address: str) -> Any:
    """A `Client` of the scheduler at `address` or in that scheduler file. The caller closes it.

    The key for a tls:// address comes from Dask's own settings, as it does for the workers.
    """
    try:
        from distributed import Client, Security
    except ImportError:
        raise InputError("a scheduler needs Dask: pip install distributed") from None

    is_file = Path(address).is_file()  # Dask would wait for ever for one that is not there
    if not is_file and not address.rpartition(":")[2].isdecimal():
        raise InputError(
            "the scheduler's address must be like tcp://HOST:PORT or tls://HOST:PORT, or a "
            f"scheduler file that exists, not {address!r}"
        )
    try:
        has_key = Security().get_connection_args("client")["ssl_context"] is not None
    except OSError as error:
        raise InputError(f"the files in {_TLS_SETTINGS} cannot be used: {error}") from None
    try:
        return Client(**{"scheduler_file" if is_file else "address": address}, set_as_default=False)
    except (OSError, ValueError, TypeError, OverflowError, RuntimeError) as error:
        if "ssl_context" in str(error):  # Dask's words for TLS without a key
            raise InputError(
                f"the Dask scheduler at {address} uses TLS, and there is no key. Name the "
                f"cluster's files in {_TLS_SETTINGS}."
            ) from None
        to_whom = f" to the key in {_TLS_SETTINGS}" * has_key
        raise InputError(f"no Dask scheduler answers at {address}{to_whom}: {error}") from None

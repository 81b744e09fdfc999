"""Notices a cluster that can no longer finish, where Dask would wait for ever."""

import time
from concurrent.futures import CancelledError
from contextlib import suppress

import dask.config
from dask.utils import parse_timedelta
from distributed import Client, Future, KilledWorker

_PATIENCE_SETTING = "distributed.comm.timeouts.connect"
_RESUME = "With a checkpoint, the same call carries on from its finished parts."


class Watch:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._address = getattr(client.scheduler, "address", "an unknown address")
        self._patience = parse_timedelta(dask.config.get(_PATIENCE_SETTING))
        self._idle_since: float | None = None

    def threads(self) -> dict[str, int]:
        """Each worker's threads, by its address."""
        if self._client.status != "running":
            raise self._lost()
        try:
            return self._client.sync(self._client.scheduler.ncores, callback_timeout=self._patience)
        except (OSError, RuntimeError, CancelledError):
            raise self._lost() from None

    def require_workers(self) -> None:
        if self.threads():
            self._idle_since = None
        elif self._idle_since is None:
            self._idle_since = time.monotonic()
        elif time.monotonic() - self._idle_since > self._patience:
            raise ConnectionError(
                f"the Dask scheduler at {self._address} has had no workers for "
                f"{self._patience:g} s. Start some, or wait longer by raising Dask's setting "
                f"{_PATIENCE_SETTING}. {_RESUME}"
            )

    def explain(self, error: BaseException, label: str) -> BaseException:
        """Dask's own failures in plain words; a task's error as it is."""
        if isinstance(error, KilledWorker):
            return ChildProcessError(
                f"a task of {label!r} was on {error.allowed_failures + 1} workers in turn, and "
                "each of them died. The usual cause is too little memory; see the workers' logs. "
                f"{_RESUME}"
            )
        if self._client.status != "running":
            return self._lost()
        if isinstance(error, CancelledError):
            return ConnectionError(
                f"the Dask scheduler at {self._address} dropped the tasks of {label!r}: it was "
                f"stopped or restarted. {_RESUME}"
            )
        return error

    def cancel(self, futures: list[Future]) -> None:
        with suppress(Exception):  # a scheduler that is gone has nothing left to cancel
            self._client.sync(self._client.cancel, futures, callback_timeout=self._patience)

    def _lost(self) -> ConnectionError:
        return ConnectionError(
            f"the Dask scheduler at {self._address} is gone or does not answer. {_RESUME}"
        )

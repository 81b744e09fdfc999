"""What travels to a worker and back. All of it is bytes, which the scheduler need not open."""

import pickle
from collections.abc import Callable
from functools import cached_property
from typing import Any

import cloudpickle

from infoflow._errors import InputError
from infoflow._runtime.job import Job
from infoflow._version import __version__


class Parcel:
    """A pickled task with its data. Each worker opens it once."""

    def __init__(self, content: bytes, version: str = __version__) -> None:
        self.content, self.version = content, version

    @cached_property
    def task(self) -> Callable[..., Any]:
        if self.version != __version__:
            raise InputError(
                f"a worker has infoflow {__version__} and the caller has {self.version}, so their "
                "numbers could differ. Install one release on both."
            )
        return pickle.loads(self.content)

    def __reduce__(self) -> tuple[type, tuple[bytes, str]]:
        return Parcel, (self.content, self.version)

    def __sizeof__(self) -> int:  # Dask manages a worker's memory by this
        return len(self.content)


def hold(parcel: Parcel) -> Parcel:
    """As a task, this can be run again when its worker dies. Scattered data would be lost."""
    return parcel


def perform(parcel: Parcel, arguments: bytes) -> bytes:
    return cloudpickle.dumps(Job("", parcel.task, pickle.loads(arguments))())

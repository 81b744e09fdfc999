"""What travels to a worker and back.

The scheduler sees only bytes and built-in functions, so it never stalls on importing our modules.
"""

import pickle
from collections.abc import Callable
from functools import cached_property
from typing import Any

import cloudpickle

from infoflow._errors import InputError
from infoflow._runtime.job import Job
from infoflow._version import __version__


class Payload:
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

    def __call__(self, arguments: bytes) -> bytes:
        return cloudpickle.dumps(Job("", self.task, pickle.loads(arguments))())

    def __reduce__(self) -> tuple[type, tuple[bytes, str]]:
        return Payload, (self.content, self.version)

    def __sizeof__(self) -> int:  # Dask manages a worker's memory by this
        return len(self.content)

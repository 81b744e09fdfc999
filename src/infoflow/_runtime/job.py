"""One item of a `Run.map`, as it is handed to an executor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from infoflow._runtime.threads import single_threaded_blas


@dataclass(frozen=True)
class Job:
    """The jobs of one map share their `task`, which holds the data."""

    label: str
    task: Callable[..., Any]
    arguments: tuple[Any, ...]

    def __call__(self) -> Any:
        with single_threaded_blas():
            return self.task(*self.arguments)

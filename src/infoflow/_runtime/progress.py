"""A progress bar that several threads advance."""

import sys
import threading
from typing import Self

_QUIET_SECONDS = 1.0
_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}"


class ProgressBar:
    def __init__(self, label: str, n_tasks: int, mode: bool | str) -> None:
        self._done = [0.0] * n_tasks
        self._lock = threading.Lock()
        self._bar = None
        if mode is True or (mode == "auto" and _someone_is_watching()):
            from tqdm import tqdm

            self._bar = tqdm(
                desc=label,
                total=1.0,
                bar_format=_FORMAT,
                miniters=0,
                delay=0 if mode is True else _QUIET_SECONDS,
                leave=mode is True,
            )

    def report(self, task: int, share: float) -> None:
        if self._bar is None:
            return
        with self._lock:
            self._done[task] = max(self._done[task], min(share, 1.0))
            self._bar.n = sum(self._done) / len(self._done)
            self._bar.update(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()


def _someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())

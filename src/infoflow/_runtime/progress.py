"""The progress of tasks on several threads: a bar for a person, and plain lines for a log."""

import sys
import threading
from time import monotonic
from typing import Self

_QUIET_SECONDS = 1.0
# A log gets a line after this long, and then each time the run has lasted a quarter longer.
_LOG_SECONDS, _LOG_GROWTH = 15.0, 0.25
_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"


class ProgressBar:
    def __init__(self, label: str, n_tasks: int, mode: bool | str) -> None:
        self._label, self._done, self._total = label, [0.0] * n_tasks, 0.0
        self._lock = threading.Lock()
        self._bar, self._start = None, monotonic()
        self._is_logged = bool(mode) and sys.stderr is not None and not _someone_is_watching()
        self._next_line, self._has_lines = 0.0 if mode is True else _LOG_SECONDS, False
        if mode and _someone_is_watching():
            from tqdm import tqdm

            self._bar = tqdm(
                desc=label,
                total=1.0,
                bar_format=_FORMAT,
                miniters=0,
                smoothing=0,
                delay=0 if mode is True else _QUIET_SECONDS,
                leave=mode is True,
            )

    def report(self, task: int, share: float) -> None:
        with self._lock:
            gain = max(min(share, 1.0) - self._done[task], 0.0)
            self._done[task] += gain
            self._total += gain
            done = min(self._total / len(self._done), 1.0)
            if self._bar is not None:
                self._bar.n = done
                self._bar.update(0)
            elif self._is_logged and 0 < done < 1:
                self._log(done)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        if self._bar is not None:
            self._bar.close()
        elif self._is_logged and failure is None and (self._has_lines or not self._next_line):
            self._write(f"100% in {_clock(monotonic() - self._start)}")

    def _log(self, done: float) -> None:
        elapsed = monotonic() - self._start
        if elapsed >= self._next_line:
            self._next_line = elapsed + max(_LOG_SECONDS, _LOG_GROWTH * elapsed)
            self._has_lines, left = True, elapsed * (1 - done) / done
            self._write(f"{int(100 * done)}% in {_clock(elapsed)}, about {_clock(left)} left")

    def _write(self, text: str) -> None:
        print(f"{self._label}: {text}", file=sys.stderr, flush=True)


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:" * bool(hours) + f"{minutes:02}:{seconds:02}"


def _someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())

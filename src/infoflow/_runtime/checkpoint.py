"""A file of finished tasks, from which a run that was killed carries on.

The file is only ever appended to, one line per task, so a kill can spoil at most its last line.
docs/scale.md gives the format.
"""

import hashlib
import json
import os
import threading
import warnings
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from infoflow._errors import InputError
from infoflow._runtime.run import Run, TaskExecutor
from infoflow._version import __version__

FORMAT_VERSION = 1
_OPENING = b'{"format": "infoflow checkpoint"'
_NAME_IN_A_FOLDER = "infoflow.checkpoint"
_ADVICE = "Delete it to start again, or choose another path."

Key = tuple[str, ...]
Task = Callable[[Key, Run], Any]


def digest(arrays: Iterable[np.ndarray]) -> str:
    """A fingerprint of the arrays' types, shapes and contents."""
    hashed = hashlib.sha256()
    for array in arrays:
        hashed.update(f"{array.dtype.str}{array.shape}".encode())
        hashed.update(array.tobytes())
    return hashed.hexdigest()


class Checkpoint:
    """With `path=None`, nothing is read or written, and tasks get the same streams.

    `identity` holds all that the outputs depend on, as JSON values. Unless `seed_is_fixed`, a
    stored seed takes the place of the run's, so use `self.run` from here on. The keys in
    `optional` are newer than the format, and a file that lacks them matches any value.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        identity: Mapping[str, Any],
        run: Run,
        seed_is_fixed: bool,
        optional: Sequence[str] = (),
    ) -> None:
        self.run, self._optional = run, optional
        self._path = None if path is None else _file_at(path)
        self._first_line = b""
        self._finished: dict[Key, Any] = {}
        self._lock = threading.Lock()
        if self._path is not None:
            self._open(self._path, {**identity, "device": run.device}, seed_is_fixed)

    def map(self, task: Task, keys: Sequence[Key], label: str) -> list[Any]:
        """Like `Run.map`, for the tasks that are left. Outputs must be JSON values.

        A task's stream depends on its key, and not on its place or on what is already done.
        """
        left = [key for key in keys if (label, *key) not in self._finished]
        work: Task = partial(_perform, task, self.run.path, label)
        run = self.run
        if run.executor is None:
            work = partial(self._perform_and_record, work)
        elif self._path is not None:
            run = replace(run, executor=_Recording(run.executor, self._record))
        if left:
            for outcome in run.map(work, left, label):
                self._record(outcome)
        return [self._finished[label, *key] for key in keys]

    def finished(self, keys: Iterable[Key], label: str) -> dict[Key, Any]:
        """The outputs that are already there."""
        return {key: self._finished[label, *key] for key in keys if (label, *key) in self._finished}

    def _perform_and_record(self, work: Task, key: Key, run: Run) -> tuple[Key, Any]:
        outcome = work(key, run)
        self._record(outcome)
        return outcome

    def _record(self, outcome: tuple[Key, Any]) -> None:
        # Through JSON even without a file, so that fresh and stored outputs are alike.
        key, text = outcome[0], json.dumps(outcome).encode()
        with self._lock:
            if key in self._finished:
                return
            if self._path is not None:
                self._append(self._path, b"%08x %s\n" % (zlib.crc32(text), text))
            self._finished[key] = json.loads(text)[1]

    def _append(self, path: Path, content: bytes) -> None:
        """The check and the write share a descriptor, so both meet the same file."""
        with suppress(FileNotFoundError), open(path, "a+b", opener=_without_creating) as file:
            file.seek(0)
            if file.read(len(self._first_line)) == self._first_line:
                _write(file, content)
                return
        self._path = None
        warnings.warn(
            f"The checkpoint {path} was deleted or replaced during this run. The run goes on, but "
            "keeps no more of its work there.",
            stacklevel=2,
        )

    def _open(self, path: Path, identity: dict[str, Any], seed_is_fixed: bool) -> None:
        lines = _read_lines(path)
        if len(lines) < 2:  # new, or killed before its first line was whole
            self._first_line = _header(identity, self.run.seed)
            with path.open("wb") as file:
                _write(file, self._first_line)
            return
        self._first_line = lines[0] + b"\n"
        stored = _read_header(lines[0], path)
        if not seed_is_fixed:
            self.run = replace(self.run, seed=stored["seed"])
        wanted = json.loads(_header(identity, self.run.seed))
        writer, release = stored.pop("infoflow_version", None), wanted.pop("infoflow_version")
        _require_same({name: wanted[name] for name in self._optional} | stored, wanted, path)
        if writer != release:
            warnings.warn(
                f"The checkpoint {path} was begun by infoflow {writer}. Its finished parts are "
                f"kept, so the result may differ from a whole run of {release}.",
                stacklevel=2,
            )
        for line in map(bytes.rstrip, lines[1:]):  # a copy may have Windows's line ends
            if line[:9] == b"%08x " % zlib.crc32(line[9:]) and line[9:]:
                key, output = json.loads(line[9:])
                self._finished[tuple(key)] = output
        if lines[-1]:
            self._append(path, b"\n")


@dataclass(frozen=True)
class _Recording:
    """Records here, as outputs arrive, since a worker may be on another machine."""

    executor: TaskExecutor
    record: Callable[[Any], None]

    def submit(self, fn: Callable[..., Any], /, *args: Any) -> "_RecordedFuture":
        return _RecordedFuture(self.executor.submit(fn, *args), self.record)


@dataclass(frozen=True)
class _RecordedFuture:
    future: Any
    record: Callable[[Any], None]

    def result(self) -> Any:
        outcome = self.future.result()
        self.record(outcome)
        return outcome

    def cancel(self) -> Any:
        return self.future.cancel()


def _perform(
    task: Task, path: tuple[int | str, ...], label: str, key: Key, run: Run
) -> tuple[Key, Any]:
    return (label, *key), task(key, replace(run, path=(*path, label, *key)))


def _file_at(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike) or path == "":
        raise InputError(f"checkpoint must be the path of a file, not {path!r}")
    file = Path(path) / _NAME_IN_A_FOLDER if Path(path).is_dir() else Path(path)
    if not file.resolve().parent.is_dir():
        raise InputError(f"the checkpoint's folder, {file.parent}, does not exist")
    return file.absolute()


def _read_lines(path: Path) -> list[bytes]:
    if not path.exists():
        return []
    if path.is_file():
        with path.open("rb") as file:
            if _OPENING.startswith(opening := file.read(len(_OPENING))):
                return (opening + file.read()).split(b"\n")
    raise InputError(f"{path} is not a checkpoint, so it is left as it is. Choose another path.")


def _header(identity: Mapping[str, Any], seed: int) -> bytes:
    fields = {
        "format": "infoflow checkpoint",
        "format_version": FORMAT_VERSION,
        "infoflow_version": __version__,
        "seed": seed,
        **identity,
    }
    return json.dumps(fields, default=lambda number: number.item()).encode() + b"\n"


def _read_header(line: bytes, path: Path) -> dict[str, Any]:
    try:
        header = json.loads(line)
    except ValueError:
        header = {}
    version = header.get("format_version")
    if isinstance(version, int) and version != FORMAT_VERSION:
        raise InputError(
            f"the checkpoint {path} has format version {version}, and this release reads "
            f"{FORMAT_VERSION}. {_ADVICE}"
        )
    if version != FORMAT_VERSION or not isinstance(header.get("seed"), int):
        raise InputError(f"the first line of the checkpoint {path} is damaged. {_ADVICE}")
    return header


def _require_same(stored: Mapping[str, Any], wanted: Mapping[str, Any], path: Path) -> None:
    changed = [name for name in {**wanted, **stored} if stored.get(name) != wanted.get(name)]
    settings = [
        f"{name} was {stored.get(name)!r} and is now {wanted.get(name)!r}"
        for name in changed
        if name != "data"
    ]
    if changed:
        cause = f"settings: {'; '.join(settings)}" if settings else "data"
        raise InputError(f"the checkpoint {path} was made with other {cause}. {_ADVICE}")


def _without_creating(path: str, flags: int) -> int:
    return os.open(path, flags & ~os.O_CREAT)


def _write(file: BinaryIO, content: bytes) -> None:
    file.write(content)
    file.flush()
    os.fsync(file.fileno())

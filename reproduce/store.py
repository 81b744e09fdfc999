"""Finished points on disk, so that a stopped experiment carries on where it was."""

import json
import logging
import time
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

Numbers = dict[str, Any]
_LOG = logging.getLogger("reproduce")


class Refusal(Exception):
    """The command cannot run as given. The message says what to change."""


class Store:
    """One folder of points, shared by every experiment that has the same settings."""

    def __init__(self, folder: Path, settings: Mapping[str, Any]) -> None:
        self.folder = folder
        self.cpu_seconds: dict[str, float] = {}
        (folder / "points").mkdir(parents=True, exist_ok=True)
        path = folder / "settings.json"
        if path.exists():
            _read_matching(path, settings)
        else:
            write_json(path, {"settings": settings})

    def path(self, name: str) -> Path:
        return self.folder / "points" / f"{name}.json"

    def keep(
        self, name: str, settings: Mapping[str, Any], compute: Callable[[], Numbers]
    ) -> Numbers:
        """The point's numbers, computed only if they are not on disk yet."""
        path = self.path(name)
        if not path.exists():
            start = time.thread_time()
            numbers = compute()
            spent = time.thread_time() - start
            write_json(path, {"settings": settings, "cpu_seconds": spent, "numbers": numbers})
            _LOG.info("%s: %.1f CPU s", name, spent)
        # Reading back gives a fresh run and a resumed one the very same values.
        point = _read_matching(path, settings)
        self.cpu_seconds[name] = point["cpu_seconds"]
        return point["numbers"]


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_atomically(path, (json.dumps(content, indent=1, allow_nan=False) + "\n").encode())


def write_atomically(path: Path, content: bytes) -> None:
    unfinished = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        unfinished.write_bytes(content)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _read_matching(path: Path, settings: Mapping[str, Any]) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
        old = dict(stored["settings"])
    except (ValueError, KeyError, TypeError):
        raise Refusal(f"{path} is damaged. Delete it, or choose another --out.") from None
    new = json.loads(json.dumps(settings))
    changes = [
        f"{key} was {old.get(key)!r} and is now {new.get(key)!r}"
        for key in sorted(old.keys() | new.keys())
        if old.get(key) != new.get(key)
    ]
    if changes:
        raise Refusal(f"{path} has other settings: {'; '.join(changes)}. Choose another --out.")
    return stored

"""Conversion to strict JSON values, and atomic writing."""

import math
import os
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np


def to_plain(value: Any) -> Any:
    """JSON has no infinity or NaN, so they become the strings that `float` reads back."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        return to_plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value


def frozen_array(values: Any, dtype: type = float) -> np.ndarray:
    array: np.ndarray = np.array(values, dtype=dtype)
    array.flags.writeable = False
    return array


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """A failed or interrupted write leaves the file that was there."""
    data = content.encode() if isinstance(content, str) else content
    try:
        if Path(path).exists() and not Path(path).is_file():
            Path(path).write_bytes(data)  # a pipe or a device must not be replaced
        else:
            _replace(Path(path).resolve(), data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def require_writable(path: Path) -> None:
    """Raise `OSError` now if `write_atomically` could not make its draft."""
    if path.is_file() or not path.exists():
        draft = _draft_beside(path.resolve())
        draft.touch(exist_ok=False)
        draft.unlink()


def _draft_beside(target: Path) -> Path:
    return target.with_name(f".{uuid.uuid4().hex}.tmp")


def _replace(target: Path, data: bytes) -> None:
    draft = _draft_beside(target)
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the new name with no content
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)

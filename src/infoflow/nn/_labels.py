"""Labels, as columns for an estimator or as named classes, and the losses kept beside them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from infoflow._errors import InputError
from infoflow._inputs import Column, Variable, joint_states, read_variable
from infoflow.nn._loaders import Batches
from infoflow.nn._padding import IGNORED


class Classes(NamedTuple):
    codes: np.ndarray  # each row's place among the sorted distinct labels
    names: tuple[str, ...]


def read_labels(labels: Any, role: str, batches: Batches | None, n_rows: int) -> Variable:
    """A row for each row read. `batches` is None for labels that came with them."""
    columns = read_variable(labels, role)
    places = _places(columns, role, batches, n_rows)
    return checked_labels(tuple(column.take(places) for column in columns), role, places)


def checked_labels(columns: Variable, role: str, rows: np.ndarray) -> Variable:
    """One-hot rows become one column of classes. `rows` are the user's numbers, for a message."""
    values = np.array([column.values for column in columns])
    missing = rows[~np.isfinite(values).all(axis=0)]
    if missing.size:
        raise InputError(f"{role} is missing or infinite in row {missing[0]} (counting from 0)")
    is_ignored = (values == IGNORED).all(axis=0)
    if is_one_hot(values.T[~is_ignored]):
        classes = np.where(is_ignored, IGNORED, values.argmax(axis=0))
        return (Column(role, classes.astype(float), nominal=True),)
    return tuple(replace(column, doubt="") for column in columns)


def is_one_hot(rows: np.ndarray) -> bool:
    return bool(rows.shape[1] > 1 and np.isin(rows, (0, 1)).all() and (rows.sum(axis=1) == 1).all())


def ignored(columns: Variable) -> np.ndarray:
    """(column, row): true at -100, unless other values come near it, as amounts may."""
    values = np.array([column.values for column in columns])
    marks = values == IGNORED
    return marks & ~((values < IGNORED / 2) & ~marks).any(axis=1, keepdims=True)


def read_classes(labels: Any, batches: Batches | None, n_rows: int) -> Classes:
    """Each distinct row of labels is a class. A row that is all -100 gets the code -1."""
    raw = read_variable(labels, "labels")
    places = _places(raw, "labels", batches, n_rows)
    columns = checked_labels(tuple(column.take(places) for column in raw), "labels", places)
    kept = np.flatnonzero(~ignored(columns).all(axis=0))
    codes = np.full(n_rows, -1)
    codes[kept] = joint_states([column.take(kept) for column in columns], len(kept))
    typed = np.array(labels.tolist() if hasattr(labels, "tolist") else labels, dtype=object)
    if typed.size == len(raw[0].values) * len(columns):
        typed = typed.reshape(-1, len(columns))[places]
    else:
        typed = np.column_stack([column.values for column in columns])
    rows = typed[kept[np.unique(codes[kept], return_index=True)[1]]]
    return Classes(codes, tuple(", ".join(map(_name, row)) for row in rows))


def _places(columns: Variable, role: str, batches: Batches | None, n_rows: int) -> np.ndarray:
    n_values = len(columns[0].values) if columns else 0
    return (batches or Batches(list)).places(role, n_values, n_rows)


def _name(label: Any) -> str:
    label = label.item() if hasattr(label, "item") else label
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def read_losses(loss: Any) -> dict[str, float]:
    named = {} if loss is None else loss if isinstance(loss, Mapping) else {"loss": loss}
    try:
        return {
            str(name): float(value.detach() if isinstance(value, torch.Tensor) else value)
            for name, value in named.items()
        }
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"loss must be a number or a mapping to numbers, not {loss!r}") from None

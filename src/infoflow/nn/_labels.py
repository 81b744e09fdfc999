"""Labels, as columns for an estimator or as named classes, and the losses kept beside them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from infoflow._errors import InputError
from infoflow._inputs import Column, Variable, joint_states, read_variable


class Classes(NamedTuple):
    codes: np.ndarray  # each row's place among the sorted distinct labels
    names: tuple[str, ...]


def read_labels(labels: Any, n_rows: int, role: str = "labels") -> Variable:
    """One-hot rows become one column of classes."""
    columns = read_variable(labels, role)
    n_labels = len(columns[0].values) if columns else 0
    if n_labels != n_rows:
        raise InputError(f"{role} has {n_labels:,} rows, but inputs has {n_rows:,}")
    values = np.array([column.values for column in columns])
    missing = np.flatnonzero(~np.isfinite(values).all(axis=0))
    if missing.size:
        raise InputError(f"{role} is missing or infinite in row {missing[0]} (counting from 0)")
    if len(columns) > 1 and np.isin(values, (0, 1)).all() and (values.sum(axis=0) == 1).all():
        return (Column(role, values.argmax(axis=0).astype(float), nominal=True),)
    return tuple(replace(column, doubt="") for column in columns)


def read_classes(labels: Any, n_rows: int) -> Classes:
    """Each distinct row of labels is a class."""
    columns = read_labels(labels, n_rows)
    codes = joint_states(columns, n_rows)
    firsts = np.unique(codes, return_index=True)[1]
    typed = np.array(labels.tolist() if hasattr(labels, "tolist") else labels, dtype=object)
    if typed.size != n_rows * len(columns):
        typed = np.column_stack([column.values for column in columns])
    rows = typed.reshape(n_rows, -1)[firsts]
    return Classes(codes, tuple(", ".join(map(_name, row)) for row in rows))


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

"""From whatever users pass to checked columns of numbers."""

from infoflow._inputs.column import Column, Kind, Variable, joint_states, stack
from infoflow._inputs.design import Design, Serial
from infoflow._inputs.gap_codes import Missing
from infoflow._inputs.labels import find_label, fold
from infoflow._inputs.reading import read_variable
from infoflow._inputs.sample import (
    DiscreteSpec,
    NanPolicy,
    Rows,
    Sample,
    read_matrix,
    read_numbers,
    read_points,
    read_sample,
)

__all__ = [
    "Column",
    "Design",
    "DiscreteSpec",
    "Kind",
    "Missing",
    "NanPolicy",
    "Rows",
    "Sample",
    "Serial",
    "Variable",
    "find_label",
    "fold",
    "joint_states",
    "read_matrix",
    "read_numbers",
    "read_points",
    "read_sample",
    "read_variable",
    "stack",
]

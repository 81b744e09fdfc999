"""Reading a file's bytes as the commands do."""

import io

import numpy as np

from infoflow._cli.table import Table
from infoflow._tables import Form, open_source


def open_table(content: str | bytes, **flags) -> Table:
    data = content.encode() if isinstance(content, str) else content
    form = Form(**flags)
    return Table(open_source(io.BytesIO(data), form), form)


def read_values(content: str | bytes, names=("*",), **flags) -> dict[str, np.ndarray]:
    return {name: it.values for name, it in open_table(content, **flags).read(names).items()}


def with_column(cells: list[str], delimiter: str = ",") -> str:
    """A table whose column `a` holds these cells."""
    return f"a{delimiter}b\n" + "".join(f'"{cell}"{delimiter}7\n' for cell in cells)

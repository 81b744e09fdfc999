"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(
    fastmath: bool | set[str] = False, inline: bool = False
) -> Callable[[Function], Function]:
    """Serial and free of the GIL: Numba's own threads clash with torch's and with fork."""

    def compile_lazily(function: Function) -> Function:
        options: dict[str, Any] = {"nogil": True, "fastmath": fastmath, "error_model": "numpy"}
        if inline:
            options["inline"] = "always"
        try:
            return cast(Function, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # no cache folder is writable
            return cast(Function, numba.njit(**options)(function))

    return compile_lazily

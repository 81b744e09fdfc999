"""How every kernel is compiled."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCES = sorted(Path(__file__).parent.rglob("*.py"))
_SOURCES_DIGEST = hashlib.sha256(b"\0".join(map(Path.read_bytes, _SOURCES))).hexdigest()


def kernel(
    fastmath: bool | set[str] = False, inline: bool = False
) -> Callable[[Function], Function]:
    """Serial and free of the GIL: Numba's own threads clash with torch's and with fork."""

    def compile_lazily(function: Function) -> Function:
        options: dict[str, Any] = {"nogil": True, "fastmath": fastmath, "error_model": "numpy"}
        if inline:
            options["inline"] = "always"
        dispatcher = numba.njit(**options)(function)
        with suppress(RuntimeError):  # no cache folder is writable
            dispatcher._cache = _PackageCache(function)
        return cast(Function, dispatcher)

    return compile_lazily


class _PackageCache(FunctionCache):
    """Numba watches only a kernel's own file, but compiles in what that imports from others."""

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        return *super()._index_key(sig, codegen), _SOURCES_DIGEST

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # such as a full disk, which costs only the next run's time
            super().save_overload(sig, data)

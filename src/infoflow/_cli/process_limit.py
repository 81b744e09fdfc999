"""Under `ulimit -v` or `-d`, a library that cannot fit is refused before it loads.

Afterwards is too late: short of room, compiled libraries abort, hang or print a traceback.
"""

import os
import sys
from functools import cache
from typing import Any

# The megabytes that each allocates and maps, to load and do a little work on x86-64 Linux.
_LIBRARIES = {
    "scipy": (100, 60),
    "polars": (120, 660),  # most of it is room that its threads reserve
    "numba": (100, 180),
    "torch": (200, 400),
    "matplotlib": (80, 60),
}


@cache  # a hook cannot be removed, so it is added once
def check_imports_against_limit() -> None:
    if _has_process_limit():
        # Each thread reserves room, and the limit counts it even if unused.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        os.environ.setdefault("POLARS_MAX_THREADS", "1")
        sys.addaudithook(_require_room_to_import)


def _require_room_to_import(event: str, details: tuple[Any, ...]) -> None:
    name = details[0].partition(".")[0] if event == "import" else None
    if name in _LIBRARIES and name not in sys.modules:
        from infoflow._runtime import require_memory

        allocated, mapped = _LIBRARIES[name]
        require_memory(1e6 * allocated, f"loading {name}", "Allow more.", 1e6 * mapped)


def _has_process_limit() -> bool:
    if sys.platform != "linux":
        return False
    import resource

    kinds = resource.RLIMIT_AS, resource.RLIMIT_DATA
    return any(resource.getrlimit(kind)[0] != resource.RLIM_INFINITY for kind in kinds)

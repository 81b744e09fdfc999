"""Refusing work that cannot fit in memory, before it starts."""

import sys
from collections.abc import Iterator
from pathlib import Path

from infoflow._errors import InputError

# Asking the system takes a millisecond, which resampling loops would pay on every turn.
_ALWAYS_FITS = 2**24
_ADDRESS_SPACE = "under this process's limit (ulimit -v)"
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
# By controller (version 2 has none): the files of limit and use, and the caches counted as use.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def require_memory(n_bytes: float, work: str, advice: str, mapped: float = 0) -> None:
    """Raise `InputError` unless `n_bytes` more can be had.

    `work` is the message's subject ("reading 5,000 rows"); `advice` is a sentence on what to do.
    `mapped` bytes of files count only against a limit on address space.
    """
    if n_bytes + mapped < _ALWAYS_FITS:
        return
    for free, limit in sorted(_rooms()):
        needed = n_bytes + mapped * (limit == _ADDRESS_SPACE)
        if needed > free:
            raise InputError(
                f"{work} needs about {_in_words(needed)} of memory, and "
                f"{_in_words(max(free, 0))} is free {limit}. {advice}"
            )


def _rooms() -> Iterator[tuple[int, str]]:
    """The bytes that each limit leaves this process, and words for that limit."""
    import psutil

    yield psutil.virtual_memory().available, "on this machine"
    yield from _process_rooms()
    for room in _cgroup_rooms():
        yield room, "under this container's limit (cgroup)"


def _process_rooms() -> Iterator[tuple[int, str]]:
    if sys.platform == "linux":
        import resource

        import psutil

        used = psutil.Process().memory_info()
        for kind, taken, limit in (
            (resource.RLIMIT_AS, used.vms, _ADDRESS_SPACE),
            (resource.RLIMIT_DATA, used.data, "under this process's limit (ulimit -d)"),
        ):
            if (cap := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield cap - taken, limit


def _cgroup_rooms() -> Iterator[int]:
    """A limit on any group above ours binds us too."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []:
        _, controller, path = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        for group in (Path(path), *Path(path).parents):
            folder = _CGROUP_ROOT / controller / group.relative_to("/")
            try:
                yield _room_in(folder, *_CGROUP_FILES[controller])
            except (OSError, ValueError):  # not mounted here, or the limit is "max"
                continue


def _room_in(folder: Path, limit_file: str, use_file: str, prefix: str) -> int:
    limit, use = (int((folder / name).read_text()) for name in (limit_file, use_file))
    stat = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
    caches = sum(int(stat.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))
    return limit - use + caches


def _in_words(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:,.0f} MB"

"""How much memory is free, on the machine and within a container's limit, and giving some back."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class _CgroupFiles(NamedTuple):
    mount: str
    limit: str
    usage: str
    cache_keys: tuple[str, ...]  # in memory.stat: cached files, which count as used but can be dropped


# By the controller that /proc/self/cgroup names. Version 2 names none.
_CGROUP_FILES = {
    "": _CgroupFiles("sys/fs/cgroup", "memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": _CgroupFiles(
        "sys/fs/cgroup/memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def free_memory(root: Path = Path("/")) -> int:
    """Return the bytes that this process and its children can still take. `root` holds /proc and /sys."""
    free = psutil.virtual_memory().available
    for folder, files in _own_cgroups(root):
        with suppress(OSError, ValueError):  # It sets no limit.
            free = min(free, _free_in_cgroup(folder, files))
    return free


def return_unused_memory() -> None:
    """Give back to the system what Python, Arrow and the C library would keep for later use."""
    import pyarrow

    gc.collect()
    pyarrow.default_memory_pool().release_unused()
    with suppress(AttributeError, OSError, TypeError):  # Only glibc has this.
        ctypes.CDLL(None).malloc_trim(0)


def _own_cgroups(root: Path) -> Iterator[tuple[Path, _CgroupFiles]]:
    """The folder of this process's cgroup and those above it. A container may show only the topmost."""
    try:
        listing = (root / "proc/self/cgroup").read_text(encoding="utf-8")
    except OSError:  # Only Linux has it.
        return
    for line in listing.splitlines():
        _, controller, path = line.split(":", 2)
        if controller in _CGROUP_FILES:
            files = _CGROUP_FILES[controller]
            own = Path(path.lstrip("/"))
            for cgroup in (own, *own.parents):
                yield root / files.mount / cgroup, files


def _free_in_cgroup(folder: Path, files: _CgroupFiles) -> int:
    limit = int((folder / files.limit).read_bytes())
    used = 0
    with suppress(OSError):  # A sandbox may show the limit alone.
        used = int((folder / files.usage).read_bytes())
        lines = (folder / "memory.stat").read_text(encoding="ascii").splitlines()
        statistics = dict(line.split() for line in lines)
        used -= sum(int(statistics.get(key, 0)) for key in files.cache_keys)
    return max(0, limit - used)

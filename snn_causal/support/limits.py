"""The cores and memory that this process may use.

Docker, Kubernetes and Slurm limit both through Linux's control groups, while the system still reports the
whole machine. A group's limit also binds the groups inside it.
"""

import math
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


class _MemoryFiles(NamedTuple):
    """What one version of control groups calls a group's figures."""

    limit: str
    usage: str
    file_cache: tuple[str, ...]  # lines of memory.stat: usage that the kernel gives back on demand


_MEMORY_FILES = (
    _MemoryFiles("memory.max", "memory.current", ("active_file", "inactive_file")),
    _MemoryFiles(
        "memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")
    ),
)


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if its share of their time is less."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *_core_quotas()])


def free_memory() -> int:
    """The bytes that this process can still take."""
    free = psutil.virtual_memory().available
    for group, files, limit in _memory_limits():
        statistics = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
        file_cache = sum(int(statistics.get(name, 0)) for name in files.file_cache)
        used = int((group / files.usage).read_text()) - file_cache
        free = min(free, limit - used)
    return max(free, 0)


@cache
def _core_quotas() -> list[int]:
    quotas = []
    for group in _groups("cpu"):
        words = _words(group, "cpu.max") or _words(group, "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if words and words[0].isdigit():  # no limit is "max" or -1
            quota, period = map(int, words)
            quotas.append(math.ceil(quota / period))
    return quotas


@cache
def _memory_limits() -> list[tuple[Path, _MemoryFiles, int]]:
    """The groups that allow less than the machine has, each with its limit in bytes."""
    return [
        (group, files, int(limit))
        for group in _groups("memory")
        for files in _MEMORY_FILES
        for limit in _words(group, files.limit)
        if limit.isdigit() and int(limit) < psutil.virtual_memory().total
    ]


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of those around it. A container sees only some of them."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controllers, own = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # version 2 names none
            mount = GROUPS / controller if controllers else GROUPS
            group = Path(own.lstrip("/"))
            yield from (mount / each for each in (group, *group.parents))


def _words(group: Path, *names: str) -> list[str]:
    """What these files of a group hold, or nothing if it lacks them."""
    try:
        return [word for name in names for word in (group / name).read_text().split()]
    except OSError:
        return []

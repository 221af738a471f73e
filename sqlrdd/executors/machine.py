"""How many cores and how much memory this process may really use."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """The smaller of the CPU affinity and the cgroup's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    version_1 = [*_cgroup_values("cpu/cpu.cfs_quota_us"), *_cgroup_values("cpu/cpu.cfs_period_us")]
    for limit in [*_cgroup_values("cpu.max"), " ".join(version_1)]:
        quota, _, period = limit.partition(" ")
        if quota.isdecimal() and period.isdecimal():
            cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def usable_memory() -> int:
    """The smaller of the machine's memory and the cgroup's limit, in bytes."""
    limits = [*_cgroup_values("memory.max"), *_cgroup_values("memory/memory.limit_in_bytes")]
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([installed, *(int(limit) for limit in limits if limit.isdecimal())])


def _cgroup_values(name: str) -> Iterator[str]:
    """The file `name` in this process's cgroup and in each one above it."""
    own = Path()
    with suppress(OSError, IndexError):
        own = Path(Path("/proc/self/cgroup").read_text().split("0::/")[1].strip())
    for group in (own, *own.parents):
        with suppress(OSError):
            yield (_CGROUPS / group / name).read_text().strip()

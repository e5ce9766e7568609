"""This process's cores and memory, within a container's or a scheduler's limits."""

import ctypes
import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

lazy import psutil

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # glibc's malloc.h
MEMBERSHIP, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def _groups(controller: str) -> Iterator[Path]:
    """This process's control groups, of either version, and those that hold them."""
    with suppress(OSError, ValueError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = PurePosixPath(path.lstrip("/"))
                mount = GROUPS / controller if controllers else GROUPS
                yield from (mount / level for level in (group, *group.parents))


def _limit(group: Path, *names: str) -> float:
    """The number in some files, or the ratio of two. No limit is written as max or -1."""
    with suppress(OSError, ValueError):
        amount, period, *_ = *(int(w) for n in names for w in (group / n).read_text().split()), 1
        if amount > 0 and period > 0:
            return amount / period
    return math.inf


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    files = ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
    quotas = [_limit(group, *names) for group in _groups("cpu") for names in files]
    return math.ceil(min([cores or 1, *quotas]))


def usable_memory() -> float:
    """In bytes."""
    files = "memory.max", "memory.high", "memory.limit_in_bytes"
    limits = [_limit(group, name) for group in _groups("memory") for name in files]
    return min([psutil.virtual_memory().available, *limits])


def reuse_freed_memory() -> None:
    """glibc would hand each large array back, and fault its pages in again for the next."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_MMAP_THRESHOLD, 32 << 20)  # the most that it allows
        mallopt(M_TRIM_THRESHOLD, 256 << 20)

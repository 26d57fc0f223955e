"""How many cores this process may use."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath


def cores() -> int:
    """Those that it may run on, or a container's quota if that is less."""
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(seen or 1, quota()))


@cache
def quota(root: Path = Path("/")) -> float:
    """The least quota, in cores, of the process's control group and of those above it."""
    try:
        lines = os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines()
    except OSError:
        return math.inf
    mount, found = root / "sys/fs/cgroup", [math.inf]
    for line in lines:
        controllers, _, path = line.partition(":")[2].partition(":")
        own = PurePosixPath(path.lstrip("/"))
        # A container may be told the host's name for its group, and see that group as the top.
        for group in (own, *own.parents):
            if not controllers:  # version 2
                found.append(_share(mount / group, "cpu.max"))
            elif "cpu" in controllers.split(","):
                for folder in {mount / controllers / group, mount / "cpu" / group}:
                    found.append(_share(folder, "cpu.cfs_quota_us", "cpu.cfs_period_us"))
    return min(found)


def _share(folder: Path, *files: str) -> float:
    """The time allowed over its period. No limit is written as "max" or as -1."""
    with suppress(OSError, ValueError):
        allowed, period = (int(word) for f in files for word in (folder / f).read_text().split())
        if allowed > 0 and period > 0:
            return allowed / period
    return math.inf

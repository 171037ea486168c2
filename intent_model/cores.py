"""How many cores this process may really use. A container sees all of its host's."""

import math
import os
from contextlib import suppress
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")
# In versions 2 and 1 of cgroups, the files that give a quota and then its period.
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def cpu_quota() -> int | None:
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such file, or "max"
            quota, period = (int(word) for name in names for word in (CGROUP / name).read_text().split())
            return math.ceil(quota / period) if quota > 0 else None
    return None


def usable_cores() -> int:
    """Those that this process may run on, or fewer if its quota or OMP_NUM_THREADS says so."""
    cores = os.process_cpu_count() or 1
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, cpu_quota() or cores, (wanted.isdecimal() and int(wanted)) or cores)

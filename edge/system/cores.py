"""The cores and memory that this process may use, and whether a door needs some of them."""

import math
import os
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from edge.system.state_folder import INSTALLED_TERMINAL, StateFolder

ROOT = Path("/")  # of /proc and /sys


def usable_cores(root: Path = ROOT) -> int:
    """By this process's affinity and its control groups' quotas. Part of a core counts as one."""
    quotas = [*_limits(root, "", "cpu.max"), *_limits(root, "cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([len(os.sched_getaffinity(0)), *(math.ceil(quota / period) for quota, period in quotas)])


def usable_bytes(root: Path = ROOT) -> int:
    """What the kernel has to spare, or a control group's limit if that is less."""
    spare = 1024 * int((root / "proc/meminfo").read_text().partition("MemAvailable:")[2].split()[0])
    limits = [*_limits(root, "", "memory.max"), *_limits(root, "memory", "memory.limit_in_bytes")]
    return min([spare, *(limit for (limit,) in limits)])


def is_door_running(folder: StateFolder) -> bool:
    """Whether a daemon listens in that folder or in the installed service's, as far as this user can tell."""
    for each in (folder, StateFolder(INSTALLED_TERMINAL)):
        with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(1)
            connection.connect(str(each.control_socket))
            return True
    return False


def _limits(root: Path, controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in those files, for this process's group and each above it that sets a limit.

    Version 2 of control groups names no controller. See cgroups(7).
    """
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controller in controllers.split(","):
                own = Path(group.lstrip("/"))
                for each in (own, *own.parents):
                    with suppress(OSError):
                        folder = root / "sys/fs/cgroup" / controller / each
                        words = [word for name in files for word in (folder / name).read_text().split()]
                        if words[0].isdigit():  # and neither "max" nor -1
                            yield list(map(int, words))

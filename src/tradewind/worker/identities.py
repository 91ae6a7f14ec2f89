"""Whether a number that the system gives out again, a process id or a descriptor, still stands for the same."""

import os
import sys
import time
import zlib

import psutil


def _realm() -> int:
    """Stands for the boot and the namespaces, within which alone process ids and steady clocks can be compared."""
    if sys.platform != "linux":
        return 1
    try:
        with open("/proc/sys/kernel/random/boot_id", "rb") as file:
            boot = file.read()
        links = (f"/proc/self/ns/{kind}" for kind in ("pid", "time"))
        return zlib.crc32(boot + " ".join(os.readlink(link) for link in links if os.path.lexists(link)).encode())
    except OSError:
        return UNKNOWN_REALM


UNKNOWN_REALM = -1
REALM = _realm()


def now() -> float:
    """On the clock by which the system dates the start of a process."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) if sys.platform == "linux" else time.time()


def lives_since(pid: int, moment: float) -> bool:
    """A process that had the id at that moment has it still if the one that has it now began no later."""
    try:
        if sys.platform != "linux":
            process = psutil.Process(pid)
            return process.status() != psutil.STATUS_ZOMBIE and process.create_time() <= moment
        # Not psutil, which moves the start onto the wall clock, where it shifts whenever that is set.
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
    except (psutil.Error, FileNotFoundError, ProcessLookupError, PermissionError):
        return False
    return fields[0] not in b"ZX" and int(fields[19]) / os.sysconf("SC_CLK_TCK") <= moment


def identity_of(descriptor: int) -> tuple[int, int] | None:
    """A task may close every descriptor, and the next file that it opens then gets the number of one of ours."""
    try:
        status = os.fstat(descriptor)
    except OSError:
        return None
    return status.st_dev, status.st_ino

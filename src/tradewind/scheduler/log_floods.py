"""Keeps one task's log from filling the disk under the scheduler and the other tasks."""

import asyncio
import contextlib
import os
import signal

from tradewind.scheduler.headroom import free_bytes
from tradewind.worker import logs

# A smaller log is not blamed for a disk that fills.
_BLAMELESS_BYTES = 64 << 20
_KEPT_HEAD_BYTES = 4 << 20
_KEPT_TAIL_BYTES = 64 << 10
_LOOK_SECONDS = 1
_CUT = b"\n[The rest of a log that was too large is left out here, but for its last lines.]\n"


def size_of(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0


def is_large(size: int) -> bool:
    return size > _KEPT_HEAD_BYTES + _KEPT_TAIL_BYTES + len(_CUT)


def fault_of_log(path: str, size: int, most_mib: int) -> str | None:
    """A limit of 0 is none."""
    if not most_mib:
        return None
    if size > most_mib << 20:
        return f"The task's log passed {most_mib:,} MiB. Have it print less, or raise [logging] max_task_log_mib."
    with contextlib.suppress(OSError):
        if size > _BLAMELESS_BYTES and size > free_bytes(os.statvfs(path)):
            return (
                f"The task's log reached {size >> 20:,} MiB, which is more than its disk has left. Have it print less."
            )
    return None


def cut(path: str) -> None:
    """Its writers append, so they go on at the new end."""
    if is_large(size_of(path)):
        with contextlib.suppress(OSError), open(path, "a+b", buffering=0) as file:
            file.seek(-_KEPT_TAIL_BYTES, os.SEEK_END)
            tail = file.read(_KEPT_TAIL_BYTES)
            file.truncate(_KEPT_HEAD_BYTES)
            file.write(_CUT + tail)


def has_members(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except OSError:
        return False
    return True


def follow_leftovers(group: int, path: str, most_mib: int) -> None:
    """Processes that a task leaves behind are let be, unless they flood the log that they have inherited."""
    if not has_members(group):
        return
    if fault := fault_of_log(path, size_of(path), most_mib):
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)
        cut(path)
        logs.append_error(path, f"The processes that the task left behind were killed. {fault}")
    else:
        asyncio.get_running_loop().call_later(_LOOK_SECONDS, follow_leftovers, group, path, most_mib)

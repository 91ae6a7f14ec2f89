"""Starting programs so that nothing of them is left behind."""

import contextlib
import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import psutil

_GRACE_SECONDS = 3


@contextlib.contextmanager
def running(command: Sequence[str | Path], **options: Any) -> Iterator[psutil.Popen]:
    leader = psutil.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True, **options)
    try:
        yield leader
    finally:
        # Looked up twice: those with a session of their own cannot be found once their parent has gone.
        members = family(leader)
        if leader.poll() is None:
            leader.terminate()
            with contextlib.suppress(psutil.TimeoutExpired):
                leader.wait(_GRACE_SECONDS)
        for member in members | family(leader):
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
        leader.wait()


def family(leader: psutil.Process) -> set[psutil.Process]:
    """The processes of the session that it began, and their descendants."""
    members: set[psutil.Process] = set()
    for pid in psutil.pids():
        with contextlib.suppress(OSError, psutil.NoSuchProcess):
            if os.getsid(pid) == leader.pid and (member := psutil.Process(pid)) not in members:
                members |= {member, *member.children(recursive=True)}
    return members


def cpu_seconds(processes: set[psutil.Process]) -> float:
    """Including that of their children which have ended."""
    total = 0.0
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


def memory_bytes(processes: set[psutil.Process]) -> int:
    """PSS, which divides each page among those that share it. macOS gives only the pages that are not shared."""
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            memory = process.memory_full_info()
            total += getattr(memory, "pss", memory.uss)
    return total

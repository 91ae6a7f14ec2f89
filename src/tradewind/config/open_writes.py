"""Whether a file is still being written. Half of a DAG file can be valid Python that lacks tasks or their order."""

import contextlib
import fcntl
import glob
import os
import signal
import stat
import sys
import time

# A program may keep a file open long after it has written all of it.
_STALLED_SECONDS = 60


def is_being_written(path: str) -> bool:
    """Only Linux tells, and only to the file's owner and to root."""
    with contextlib.suppress(OSError):
        status = os.stat(path)
        if abs(time.time() - status.st_mtime) < _STALLED_SECONDS and stat.S_ISREG(status.st_mode):
            return _refuses_lease(path) and _has_writer(os.path.realpath(path))
    return False


def _refuses_lease(path: str) -> bool:
    """As a file does that is open for writing, and any on a network file system."""
    if sys.platform == "linux":
        with open(path, "rb", buffering=0) as file:
            # Opening the file at this instant signals the holder of the lease, by default with a signal that kills.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return True
            # Closing is not enough if another thread has forked meanwhile.
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    return False


def _has_writer(real_path: str) -> bool:
    for link in glob.iglob("/proc/[0-9]*/fd/*"):
        with contextlib.suppress(OSError):
            # The link's own mode says how the file was opened.
            if os.lstat(link).st_mode & stat.S_IWUSR and os.readlink(link) == real_path:
                return True
    return False

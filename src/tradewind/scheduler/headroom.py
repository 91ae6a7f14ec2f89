"""Whether this machine has what one more task needs. One that waits for that loses no try."""

import errno
import os
import resource

# Below this a log, the outcome and the commit of it may not all fit.
_LEAST_FREE_BYTES = 1 << 20
# The scheduler's own: for the database, the DAG folder, warm parents and those who connect to it.
_SPARE_DESCRIPTORS = 32


def require_headroom(logs: str, *, is_alone: bool) -> None:
    """Raises the OSError that the task or the scheduler would meet. With no other task to wait for, one may try."""
    try:
        descriptor = os.open(logs, os.O_RDONLY)
    except FileNotFoundError:
        os.makedirs(logs, mode=0o700, exist_ok=True)
        descriptor = os.open(logs, os.O_RDONLY)
    try:
        disk = os.fstatvfs(descriptor)
    finally:
        os.close(descriptor)
    # The system gives out the lowest number that is free.
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if not is_alone and limit != resource.RLIM_INFINITY and descriptor >= limit - min(_SPARE_DESCRIPTORS, limit // 4):
        raise _error(errno.EMFILE, logs)
    if disk.f_flag & os.ST_RDONLY:
        raise _error(errno.EROFS, logs)
    if free_bytes(disk) < _LEAST_FREE_BYTES or (disk.f_files and not disk.f_ffree):
        raise _error(errno.ENOSPC, logs)


def free_bytes(disk: os.statvfs_result) -> float:
    # A file system that is no disk may give no size at all.
    if not disk.f_blocks:
        return float("inf")
    return (disk.f_bavail if os.geteuid() else disk.f_bfree) * disk.f_frsize


def _error(number: int, path: str) -> OSError:
    return OSError(number, os.strerror(number), path)

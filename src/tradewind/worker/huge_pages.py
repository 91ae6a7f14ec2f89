"""Puts a warm parent's objects on huge pages, which Linux maps into a fork and out of it in batches.

All of this is advice to the system. Where it is not taken, nothing changes but speed.
"""

import contextlib
import ctypes
import hashlib  # noqa: F401  Its library is too large for a bay, so it is mapped before they are.
import sys
from collections.abc import Iterator

_HUGE_BYTES = 2 << 20
_MADV_COLLAPSE = 25
_PROT_NONE, _PRIVATE_AND_ANONYMOUS = 0, 0x22
# Python takes memory for its objects by the MiB.
_ARENA_BYTES = 1 << 20
_POST_BYTES = 64 << 10
_BAYS = 12
# Memory that is only reserved would be filled.
_LEAST_SHARE_IN_USE = 0.8

_libc = ctypes.CDLL(None)
_libc.mmap.restype = ctypes.c_ssize_t


def _sizes(*numbers: int) -> list[ctypes.c_ssize_t]:
    return [ctypes.c_ssize_t(each) for each in numbers]


@contextlib.contextmanager
def keeping_objects_together() -> Iterator[None]:
    """Compiled modules would be mapped between the arenas, and leave few stretches as long as a huge page.

    So they are offered bays of addresses, each just too small for an arena.
    """
    start = -1
    if sys.platform == "linux":
        start = _libc.mmap(*_sizes(0, _BAYS * _ARENA_BYTES, _PROT_NONE, _PRIVATE_AND_ANONYMOUS, -1, 0))
    posts = range(start, start + _BAYS * _ARENA_BYTES, _ARENA_BYTES) if start != -1 else ()
    for post in posts:
        _libc.munmap(*_sizes(post + _POST_BYTES, _ARENA_BYTES - _POST_BYTES))
    try:
        yield
    finally:
        for post in posts:
            _libc.munmap(*_sizes(post, _POST_BYTES))


def collapse() -> None:
    """Linux does this from version 6.1."""
    if sys.platform != "linux":
        return
    # Imported here, as its compiled module is to go into a bay.
    import psutil

    # Where the system hides its maps psutil lacks the method, or cannot read them.
    with contextlib.suppress(Exception):
        for mapping in psutil.Process().memory_maps(grouped=False):
            if mapping.path in ("[anon]", "[heap]") and mapping.rss >= _LEAST_SHARE_IN_USE * mapping.size:
                start, end = (int(address, 16) for address in mapping.addr.split("-"))
                for page in range(start + -start % _HUGE_BYTES, end - _HUGE_BYTES + 1, _HUGE_BYTES):
                    _libc.madvise(*_sizes(page, _HUGE_BYTES, _MADV_COLLAPSE))

"""Lays a warm parent's memory in huge pages, which Linux forks and frees several times as fast as small ones.

A child still copies only the small pages that it writes to. Where the kernel cannot do this, nothing changes.
"""

import contextlib
import ctypes
import re
import sys

# Since Linux 6.1.
_MADV_COLLAPSE = 25
# Python takes the memory for small objects in arenas of this size.
_ARENA_BYTES = 1 << 20
# A little under what a parent's imports fill, so that none is wasted.
_ARENAS = 10
_FILLER_BYTES = 512
_PRIVATE_MEMORY = re.compile(
    r"^(\w+)-(\w+) rw-p \w+ 00:00 0 *(?:\[heap\])?\n(?:.*\n)*?Anonymous: +(\d+) kB", re.MULTILINE
)

_pins: list[bytes] = []


def reserve() -> None:
    """Call before importing, or the libraries that are loaded would lie between the arenas, and no huge page fit."""
    per_arena = _ARENA_BYTES // _FILLER_BYTES
    length = _FILLER_BYTES - sys.getsizeof(b"")
    filler = [bytes(length) for _ in range(_ARENAS * per_arena)]
    # An arena is given back once it is empty.
    _pins.extend(filler[:: per_arena // 2])


def consolidate() -> None:
    with contextlib.suppress(OSError), open("/proc/self/smaps", encoding="latin-1") as file:
        for first, last, used_kib in _PRIVATE_MEMORY.findall(file.read()):
            start, size = int(first, 16), int(last, 16) - int(first, 16)
            # It would fill the gaps of a buffer that is mostly untouched.
            if int(used_kib) * 1024 > 0.8 * size:
                ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(size), _MADV_COLLAPSE)

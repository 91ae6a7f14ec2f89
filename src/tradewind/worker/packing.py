"""Lays out a warm parent's memory so that a fork of it has few pages to copy.

Python counts its references to the code and the names that it uses, so a fork copies each page that holds one.
As they are imported, those of one task lie among all the rest. `hot_path.txt` lists them, so that they can be put
side by side. `make hot-path` records it anew; one that is out of date costs only speed.
"""

import ctypes
import gc
import os
import sys
from types import CodeType, FunctionType
from typing import TypeVar, cast

T = TypeVar("T")

# A function as `module:qualname`, or a name, on each line. What most jobs use comes first.
HOT_PATH_FILE = os.path.join(os.path.dirname(__file__), "hot_path.txt")
# Longer text is nearly always a docstring, which running the code does not touch.
_LONGEST_MOVED_TEXT = 200
_SMALL_OBJECT_SIZES = range(32, 513, 16)
# Largest first. Up to 1,032 bytes, glibc keeps the holes of each size apart.
_MALLOC_SIZES = (1 << 16, 1 << 14, 1 << 12, 1 << 11, *range(1032, 23, -16))
_UNBROKEN_BYTES, _MOST_FILLED_BYTES = 12 << 10, 256 << 10

# What must not be freed, since a child's own objects would take its place and so copy its page.
_kept: list[object] = []


def _hot_path() -> list[str]:
    with open(HOT_PATH_FILE, encoding="utf-8") as file:
        return file.read().splitlines()


def pack_names() -> None:
    """Call this before the imports, which then share these strings instead of making their own."""
    _kept.append([sys.intern(entry) for entry in _hot_path() if ":" not in entry])


def pack_code() -> None:
    """Gives each of the functions an equal copy of its code."""
    places = {entry: place for place, entry in enumerate(_hot_path()) if ":" in entry}
    qualnames = {entry.partition(":")[2] for entry in places}
    functions = [
        each
        for each in gc.get_objects()
        # By the qualname alone first, which is quick.
        if type(each) is FunctionType and each.__code__.co_qualname in qualnames and _entry_of(each) in places
    ]
    # Or the copies would be strewn among the gaps.
    fill_holes()
    copies: dict[int, CodeType] = {}
    for function in sorted(functions, key=lambda each: places[_entry_of(each)]):
        code = function.__code__
        if id(code) not in copies:
            _kept.append(code)
            copies[id(code)] = _copy_of(code)
        function.__code__ = copies[id(code)]


def _entry_of(function: FunctionType) -> str:
    """Not by its own attributes, which a decorator overwrites."""
    return f"{function.__globals__.get('__name__')}:{function.__code__.co_qualname}"


def _copy_of(value: T) -> T:
    if isinstance(value, CodeType):
        name, qualname = _copy_of(value.co_name), _copy_of(value.co_qualname)
        return cast(T, value.replace(co_consts=_copy_of(value.co_consts), co_name=name, co_qualname=qualname))
    if isinstance(value, tuple):
        return cast(T, tuple([_copy_of(each) for each in value]))
    if isinstance(value, str) and value.isascii() and len(value) <= _LONGEST_MOVED_TEXT:
        return cast(T, value.encode().decode())
    return value


def empty_attribute_cache() -> None:
    """A look-up that displaces an entry writes to that entry's name, wherever it lies. Later Pythons do not."""
    if sys.version_info < (3, 12):
        sys._clear_type_cache()


def fill_holes() -> None:
    """Python puts a small object into the first gap of its size, so a child's own would each copy another page."""
    # Collecting also gives back the objects that Python keeps for reuse. Frozen ones it need not go through.
    gc.freeze()
    gc.collect()
    for size in _SMALL_OBJECT_SIZES:
        fillers, unbroken = [_object_of(size)], 1
        while unbroken * size < _UNBROKEN_BYTES and len(fillers) * size < _MOST_FILLED_BYTES:
            fillers.append(_object_of(size))
            unbroken = unbroken + 1 if id(fillers[-1]) - id(fillers[-2]) == size else 1
        # The last lie in no gap.
        del fillers[-unbroken:]
        _kept.append(fillers)
    _fill_holes_of_malloc()


def _fill_holes_of_malloc() -> None:
    """Larger objects, and C's own, come from there. Only glibc's has these functions."""
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "malloc_trim"):
        return
    libc.malloc.restype = libc.sbrk.restype = ctypes.c_size_t
    # The free space at the heap's end, which is no hole, is then under two pages.
    libc.malloc_trim(0)
    end_of_holes = libc.sbrk(0) - 2 * os.sysconf("SC_PAGE_SIZE")
    for size in _MALLOC_SIZES:
        for _ in range(_MOST_FILLED_BYTES // size):
            if libc.malloc(size) >= end_of_holes:
                break


def _object_of(size: int) -> object:
    spare_bytes = size - sys.getsizeof(b"")
    return bytes(spare_bytes) if spare_bytes > 1 else complex(size, 1)

"""Spares the import of a user's module the search through Python's and the libraries' folders, which come first."""

import contextlib
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from itertools import pairwise
from types import ModuleType

# When each folder was last changed, and the names of the modules that it could hold then.
_listings: dict[str, tuple[int, frozenset[str]]] = {}


def install() -> None:
    """Call this before the users' folders are on the import path."""
    for folder in filter(os.path.isabs, sys.path):
        with contextlib.suppress(OSError):
            changed_at = os.stat(folder).st_mtime_ns
            _listings[folder] = changed_at, frozenset(name.partition(".")[0].lower() for name in os.listdir(folder))
    if PathFinder in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder())


def places_that_may_hold(module: str) -> list[str]:
    """The import path, without the folders that are known not to."""
    name, places = module.lower(), []
    for place in sys.path:
        try:
            changed_at, names = _listings[place]
            if name not in names and os.stat(place).st_mtime_ns == changed_at:
                continue
        except (KeyError, TypeError, OSError):
            pass
        places.append(place)
    return places


class _Finder:
    def invalidate_caches(self) -> None:
        _listings.clear()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        # A finder that has since been put between the two, or in the place of Python's, must not be passed over.
        if path is not None or (self, PathFinder) not in pairwise(sys.meta_path):
            return None
        spec = PathFinder.find_spec(name, places_that_may_hold(name), target)
        # A namespace package follows the whole import path, so it is left to Python's own search.
        return spec if spec and spec.origin else None

"""Which libraries a file will import, so that it can be parsed in a fork of a parent that holds them."""

import contextlib
import re
import sys
from collections import defaultdict

from tradewind.config import archives
from tradewind.model.dag_files import DagFile

# Starting a parent costs about as much as importing its libraries this many times.
_WORTH_A_PARENT = 3
_IMPORTED = re.compile(rb"^(?:import|from) +([\w.]+)", re.MULTILINE | re.ASCII)


class LibraryGuesses:
    def __init__(self) -> None:
        # For each module that a parent may hold, the first few files that were seen to import it.
        self._importers: defaultdict[str, set[str]] = defaultdict(set)

    def learn(self, file: DagFile) -> None:
        for module in file.libraries:
            if module.partition(".")[0] not in sys.stdlib_module_names:
                importers = self._importers[module]
                if len(importers) < _WORTH_A_PARENT:
                    importers.add(file.path)

    def guess(self, path: str, known: DagFile | None) -> list[str]:
        from tradewind.scheduler.parents import LIGHT_LIBRARIES

        modules = set(known.libraries if known else ())
        if not known and self._importers:
            with contextlib.suppress(OSError):
                modules = {name.decode() for name in _IMPORTED.findall(archives.read_source(path))}
        common = sorted(module for module in modules if len(self._importers.get(module, ())) >= _WORTH_A_PARENT)
        return [] if all(module.partition(".")[0] in LIGHT_LIBRARIES for module in common) else common

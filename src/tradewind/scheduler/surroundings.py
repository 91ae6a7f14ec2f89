"""What a DAG file's DAGs, and a warm parent, depend on besides users' code."""

import os
import sys

from tradewind.config.settings import Settings
from tradewind.version import __version__
from tradewind.worker.digests import digest_of


def surroundings(settings: Settings) -> str:
    """A digest of the settings, Tradewind's version and the installed packages."""
    # Installing or removing a package changes the time of its folder.
    packages = [
        (path, os.stat(path).st_mtime_ns) for path in sys.path if path.endswith("-packages") and os.path.isdir(path)
    ]
    return digest_of(repr((settings.given, __version__, packages)).encode(errors="backslashreplace"))

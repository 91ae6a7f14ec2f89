"""Catches subprocesses as they leave this process's group, as those of operators, providers and users often do."""

import functools
import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any


def call_in_new_groups(first: Callable[[], object]) -> None:
    """From now on a subprocess that leads a group calls this before its program starts. Popen has no hook for that."""
    if sys.platform != "linux":
        return
    start = subprocess.Popen.__init__

    def prepare(own: Callable[[], object] | None, parent: int) -> None:
        if own:
            own()
        if os.getpgrp() == os.getpid():
            first()
            # It was out of reach when the group that it came from was killed.
            if os.getppid() != parent:
                os._exit(1)

    @functools.wraps(start)
    def start_prepared(*words: Any, **options: Any) -> None:
        own = options.get("preexec_fn")
        if own or options.get("start_new_session") or options.get("process_group") == 0:
            options["preexec_fn"] = functools.partial(prepare, own, os.getpid())
        start(*words, **options)

    subprocess.Popen.__init__ = start_prepared  # type: ignore[method-assign]

"""The environment in which tasks run, where `airflow`, as a command and as an import, is Tradewind."""

import os
import re
import shlex
import sys
from pathlib import Path

from tradewind.config.celery import WORKER_VARIABLE
from tradewind.config.settings import Settings
from tradewind.config.whole_files import drafting
from tradewind.worker.digests import digest_of

_BROKER_VARIABLES = re.compile(
    r"(TRADEWIND|AIRFLOW)__CELERY__(BROKER_URL|RESULT_BACKEND)(_CMD|_SECRET)?", re.IGNORECASE
)
# Another Python that a task starts, such as a real Airflow's own, keeps its own `airflow`.
_MODULE = """\
import importlib, os, sys

del sys.modules["airflow"]
if sys.prefix == {prefix!r}:
    import tradewind.as_airflow
else:
    sys.path.remove(os.path.dirname(__file__))
importlib.import_module("airflow")
"""


def airflow_command(comment: str = "") -> str:
    """A script that runs this Tradewind. `comment` is whole lines."""
    return f'#!/bin/sh\n{comment}exec {shlex.quote(sys.executable)} -P -m tradewind "$@"\n'


def paths_with_airflow(shims: Path) -> dict[str, str]:
    """PATH and PYTHONPATH, leading first to the command and the module that this writes into the folder."""
    _write(shims / "bin" / "airflow", airflow_command(), 0o755)
    _write(shims / "python" / "airflow.py", _MODULE.format(prefix=sys.prefix), 0o644)
    return {
        "PATH": os.pathsep.join([str(shims / "bin"), os.environ.get("PATH", os.defpath)]),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(shims / "python"), os.environ.get("PYTHONPATH")])),
    }


def worker_environment(settings: Settings) -> dict[str, str]:
    shims = settings.home.run / f"shims-{digest_of(os.fsencode(sys.executable))[:8]}"
    environment = os.environ | paths_with_airflow(shims)
    if WORKER_VARIABLE in environment:
        # The broker holds the tokens of other attempts, and a task that prints its environment would log the password.
        environment = {name: value for name, value in environment.items() if not _BROKER_VARIABLES.fullmatch(name)}
    # Absolute, because a task may change its folder before it calls `airflow`. DAG files often read the latter.
    environment["TRADEWIND_HOME"] = environment["AIRFLOW_HOME"] = str(settings.home.root)
    return environment


def _write(path: Path, text: str, mode: int) -> None:
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        with drafting(path, mode=mode, is_durable=False) as draft:
            draft.write_text(text, encoding="utf-8")

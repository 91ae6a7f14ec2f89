"""The environment in which tasks run, where `airflow`, as a command and as an import, is Tradewind."""

import os
import shlex
import sys
from pathlib import Path

from tradewind.config.settings import Settings
from tradewind.worker.digests import digest_of

_COMMAND = '#!/bin/sh\nexec {python} -P -m tradewind "$@"\n'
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


def worker_environment(settings: Settings) -> dict[str, str]:
    shims = settings.home.run / f"shims-{digest_of(os.fsencode(sys.executable))[:8]}"
    _write(shims / "bin" / "airflow", _COMMAND.format(python=shlex.quote(sys.executable)), 0o755)
    _write(shims / "python" / "airflow.py", _MODULE.format(prefix=sys.prefix), 0o644)
    environment = dict(os.environ)
    environment["PATH"] = os.pathsep.join([str(shims / "bin"), environment.get("PATH", os.defpath)])
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(shims / "python"), environment.get("PYTHONPATH")]))
    # Absolute, because a task may change its folder before it calls `airflow`. DAG files often read the latter.
    environment["TRADEWIND_HOME"] = environment["AIRFLOW_HOME"] = str(settings.home.root)
    return environment


def _write(path: Path, text: str, mode: int) -> None:
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        draft.write_text(text, encoding="utf-8")
        draft.chmod(mode)
        draft.replace(path)

"""The peers' venvs, which are built when first needed and kept outside the project."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from benchmarks.errors import BenchmarkError

PROJECT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tradewind-benchmarks")

_AIRFLOW_2 = ["apache-airflow==2.11.2", "cryptography<46", "psycopg2-binary", "asyncpg"]
_AIRFLOW_3 = ["apache-airflow==3.3.2", "psycopg2-binary", "asyncpg"]
_LIBRARIES = ["apache-airflow-providers-amazon==9.39.0", "pandas==3.1.2"]
_OURS = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"]
_REQUIREMENTS = {
    "airflow2": _AIRFLOW_2,
    "airflow3": _AIRFLOW_3,
    "airflow2-libraries": [*_AIRFLOW_2, *_LIBRARIES],
    # The provider allows Celery 5.7, and does not import with it.
    "airflow2-celery": [*_AIRFLOW_2, "apache-airflow-providers-celery==3.26.0", "celery==5.5.3"],
    # Tradewind uses this one too, as it would a user's: with the real Airflow that the provider pulls in.
    "airflow3-libraries": [*_AIRFLOW_3, *_LIBRARIES, *_OURS],
    "prefect": ["prefect==3.9.9"],
    "dagster": ["dagster==1.13.27"],
}


def built(name: str) -> Path:
    venv, requirements = CACHE / name, _REQUIREMENTS[name]
    receipt = venv / "installed"
    if receipt.exists() and receipt.read_text().splitlines() == requirements:
        return venv
    if name.startswith("airflow2") and sys.version_info >= (3, 13):
        raise BenchmarkError("Airflow 2.11 needs Python 3.12 or older. Install it yourself, and pass --airflow2 VENV.")
    print(f"Installing {venv}", file=sys.stderr)
    python = venv / "bin" / "python"
    install = ["uv", "pip", "install", "--python", python] if shutil.which("uv") else [python, "-m", "pip", "install"]
    for command in ([sys.executable, "-m", "venv", "--clear", venv], [*install, "--quiet", *requirements]):
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise BenchmarkError(f"{venv} could not be installed:\n{done.stderr[-2000:]}")
    receipt.write_text("\n".join(requirements))
    return venv

"""Makes `airflow`, as an import and as a command, mean Tradewind under pytest. `-p no:tradewind` turns it off.

It does so also where Apache Airflow is installed, since pip brings that in with any provider.
"""

import tempfile
from pathlib import Path

import pytest

import tradewind.as_airflow  # noqa: F401
from tradewind.scheduler.worker_environment import paths_with_airflow


def pytest_configure(config: pytest.Config) -> None:
    folder, patch = tempfile.TemporaryDirectory(prefix="tradewind-"), pytest.MonkeyPatch()
    config.add_cleanup(folder.cleanup)
    config.add_cleanup(patch.undo)
    for name, value in paths_with_airflow(Path(folder.name)).items():
        patch.setenv(name, value)

import contextlib
import os
import subprocess

import pytest

from tests.support.home import Home


def lacks(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture
def home_on_disk(tmp_path):
    """Gives a home on a file system of so many MiB. Its DAG folder, $OUT and what its commands print are on another."""
    with contextlib.ExitStack() as undo:

        def home_on_disk(mib, name="home"):
            home = Home(tmp_path / name)
            command = ["mount", "-t", "tmpfs", "-o", f"size={mib}m", "tmpfs", home.root]
            if subprocess.run(command, capture_output=True).returncode:
                lacks("the right to mount a tmpfs")
            undo.callback(subprocess.run, ["umount", "--lazy", home.root], check=True)
            undo.callback(home.close)
            home.dags = home.out / "dags"
            home.set(core__dags_folder=home.dags)
            return home

        yield home_on_disk

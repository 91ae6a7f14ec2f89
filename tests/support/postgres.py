"""A PostgreSQL server of the tests' own, listening only on a socket in a temporary folder."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg


def find_programs():
    """The folder of the server's programs. Debian keeps them off the PATH."""
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve()] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].parent if found else None


class Server:
    def __init__(self, programs):
        self._programs = programs
        self._folder = Path(tempfile.mkdtemp(prefix="tradewind-postgres-"))
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self._call("initdb", "--no-sync", "--auth=trust", "--username=tests", "--encoding=UTF8", "--locale=C")
        # A zone far from UTC shows any instant that depends on the server's.
        options = f"-c listen_addresses='' -k {self._folder} -c timezone=Asia/Seoul"
        self._call("pg_ctl", "--wait", "--log", self._folder / "log", "--options", options, "start")

    def _call(self, program, *words):
        command = [self._programs / program, "--pgdata", self._folder / "data", *words]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(host=str(self._folder), user="tests", dbname="postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql://tests@/{name}?host={self._folder}"

    def stop(self):
        self._call("pg_ctl", "--wait", "--mode=immediate", "stop")
        shutil.rmtree(self._folder)

"""PostgreSQL, MySQL and Redis for tests and benchmarks.

`.ci/services start` runs one of each, which the fixtures in tests/conftest.py share. A test that stops or cuts off a
server makes its own:

    with Postgres(password="secret", host="10.0.0.1") as server:
        url = server.new_database()
        server.restart()
"""

import contextlib
import json
import os
import platform
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from urllib.parse import quote

import psutil

CACHE = Path.home() / ".cache" / "tradewind-tests"
# Where `.ci/services` notes the servers that it runs.
NOTES = Path(os.environ.get("TEST_SERVICES", CACHE / "running"))
_PATIENCE_SECONDS = 150


def free_port(host="127.0.0.1"):
    with socket.create_server((host, 0)) as listener:
        return listener.getsockname()[1]


class Server:
    """Made stopped. As a context manager it is started, and in the end killed and removed."""

    name = ""
    _clean_stop = signal.SIGTERM
    _owner = None

    def __init__(self, *, host="127.0.0.1", port=None, password="tests-password", folder=None, durable=True):
        """Without `durable` it is faster, and may lose commits when it is killed."""
        self.host, self.port, self.password, self.durable = host, port or free_port(), password, durable
        self.folder = Path(folder or tempfile.mkdtemp(prefix=f"tradewind-{self.name}-"))
        self._databases = []

    @classmethod
    def shared(cls):
        """The one that `.ci/services` runs, or None."""
        note = NOTES / f"{cls.name}.json"
        server = cls(**json.loads(note.read_text())) if note.exists() else None
        return server if server and server.process else None

    def share(self):
        NOTES.mkdir(parents=True, exist_ok=True)
        (NOTES / f"{self.name}.json").write_text(json.dumps({"port": self.port, "folder": str(self.folder)}))

    @property
    def process(self):
        """None unless it runs."""
        with contextlib.suppress(FileNotFoundError, psutil.NoSuchProcess):
            pid, born = json.loads((self.folder / "process.json").read_text())
            process = psutil.Process(pid)
            if abs(process.create_time() - born) < 2 and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    def start(self):
        """Returns once it answers. It keeps its data and its port from one start to the next."""
        if not (self.folder / "data").exists():
            self._initialise()
        with (self.folder / "log").open("ab") as log:
            started = psutil.Popen(
                [str(word) for word in self._command()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                user=self._owner,
                start_new_session=True,
            )
        self._started = started
        (self.folder / "process.json").write_text(json.dumps([started.pid, started.create_time()]))
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self._answers():
            if started.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"{self.name} did not start:\n{(self.folder / 'log').read_text()}")
            time.sleep(0.05)
        return self

    def stop(self):
        self._end(self._clean_stop)

    def kill(self):
        """As a crash."""
        self._end(signal.SIGKILL)

    def _end(self, how):
        if (process := self.process) is None:
            return
        family = [process, *process.children()]
        for member in family if how == signal.SIGKILL else [process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.send_signal(how)
        for member in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                while member.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.02)
                # Reaps it, if it is our child.
                with contextlib.suppress(psutil.TimeoutExpired):
                    member.wait(0)

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()


class DatabaseServer(Server):
    """Its user `tests` may do anything."""

    def url_of(self, database):
        return f"{self.name}://tests:{quote(self.password, safe='')}@{self.host}:{self.port}/{database}"

    def new_database(self, options=""):
        """The URL of an empty database."""
        name = f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} {options}")
        self._databases.append(name)
        return self.url_of(name)

    def drop_databases(self):
        """Those that this object made."""
        while self._databases:
            self.execute(self._drop.format(self._databases.pop()))


class Postgres(DatabaseServer):
    name = "postgresql"
    _clean_stop = signal.SIGINT
    _drop = "DROP DATABASE IF EXISTS {} WITH (FORCE)"
    # It refuses to run as root.
    _owner = "postgres" if os.geteuid() == 0 else None

    @staticmethod
    def programs():
        """Their folder, or None. Debian keeps them off the PATH."""
        on_path = shutil.which("initdb")
        found = [Path(on_path).resolve()] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        return found[-1].parent if found else None

    def _initialise(self):
        (self.folder / "password").write_text(self.password)
        if self._owner:
            shutil.chown(self.folder, self._owner)
        options = "--pgdata=data --no-sync --username=tests --pwfile=password --auth=md5 --encoding=UTF8 --locale=C"
        command = [self.programs() / "initdb", *options.split()]
        subprocess.run(command, user=self._owner, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
        (self.folder / "data" / "pg_hba.conf").write_text("host all all all md5\n")

    def _command(self):
        # A zone far from UTC shows any instant that depends on the server's.
        settings = ["timezone=Asia/Seoul", "max_connections=300", f"fsync={self.durable}", "unix_socket_directories="]
        address = ["-h", self.host, "-p", self.port]
        return [self.programs() / "postgres", "-D", "data", *address, *(f"--{setting}" for setting in settings)]

    def execute(self, statement, database="postgres"):
        import psycopg

        with psycopg.connect(self.url_of(database), autocommit=True, connect_timeout=30) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def _answers(self):
        import psycopg

        with contextlib.suppress(psycopg.OperationalError):
            return self.execute("SELECT 1")


class MySQL(DatabaseServer):
    name = "mysql"
    _drop = "DROP DATABASE IF EXISTS {}"

    @staticmethod
    def programs():
        """The folder that `.ci/services` installed, or None."""
        return CACHE / "mysql" / "bin" if (CACHE / "mysql" / "bin" / "mysqld").exists() else None

    def _mysqld(self, data):
        sysroot = CACHE / "mysql" / "x86_64-conda-linux-gnu" / "sysroot"
        emulator = ["qemu-x86_64", "-L", sysroot] if sysroot.exists() and platform.machine() != "x86_64" else []
        options = "--performance-schema=0 --skip-log-bin --innodb-use-native-aio=0 --innodb-redo-log-capacity=32M"
        options += " --innodb-doublewrite=0 --innodb-flush-method=nosync --innodb-log-writer-threads=0"
        options += " --innodb-spin-wait-delay=0 --innodb-sync-spin-loops=0 --innodb-stats-persistent=0"
        user = ["--user=root"] if os.geteuid() == 0 else []
        return [*emulator, self.programs() / "mysqld", "--no-defaults", *user, f"--datadir={data}", *options.split()]

    def _initialise(self):
        blank = CACHE / "mysql-data"
        if not blank.exists():
            draft = tempfile.mkdtemp(dir=CACHE)
            subprocess.run([*self._mysqld(draft), "--initialize-insecure"], check=True, capture_output=True)
            os.rename(draft, blank)
        shutil.copytree(blank, self.folder / "data")
        password = self.password.replace("\\", "\\\\").replace("'", "''")
        (self.folder / "user.sql").write_text(
            "DROP USER IF EXISTS root@localhost;\n"
            f"CREATE USER IF NOT EXISTS tests IDENTIFIED BY '{password}';\n"
            "GRANT ALL ON *.* TO tests WITH GRANT OPTION;\n"
        )

    def _command(self):
        # Defaults that would spoil ids, long values and instants, were Tradewind to rely on the server's.
        options = "--character-set-server=latin1 --sql-mode= --default-time-zone=+09:00"
        options += " --mysqlx=0 --skip-name-resolve --max-connections=300 --socket=mysql.sock --tls-version="
        return [
            *self._mysqld(self.folder / "data"),
            *options.split(),
            f"--innodb-flush-log-at-trx-commit={2 if self.durable else 0}",
            f"--bind-address={self.host}",
            f"--port={self.port}",
            f"--init-file={self.folder / 'user.sql'}",
        ]

    def execute(self, statement, database=None):
        import pymysql

        address = {"host": self.host, "port": self.port, "user": "tests", "password": self.password.encode()}
        with pymysql.connect(**address, database=database, autocommit=True) as connection:
            cursor = connection.cursor()
            cursor.execute(statement)
            return list(cursor.fetchall())

    def _answers(self):
        import pymysql

        with contextlib.suppress(pymysql.OperationalError):
            return self.execute("SELECT 1")


class Redis(Server):
    name = "redis"

    @staticmethod
    def programs():
        found = shutil.which("redis-server")
        return found and Path(found).parent

    def url_of(self, number=0):
        return f"redis://:{quote(self.password, safe='')}@{self.host}:{self.port}/{number}"

    def new_database(self):
        """The URL of a numbered database that nobody else is given. Channels are shared among all of them."""
        with self.client() as client:
            number = 1 + client.incr("databases") % 4095
        with self.client(number) as client:
            client.flushdb()
        return self.url_of(number)

    def client(self, number=0):
        import redis

        return redis.Redis.from_url(self.url_of(number))

    def _initialise(self):
        (self.folder / "data").mkdir()

    def _command(self):
        options = {"bind": self.host, "port": self.port, "requirepass": self.password, "dir": "data", "save": ""}
        options |= {"databases": 4096, "appendonly": "yes" if self.durable else "no"}
        return ["redis-server", *(word for name, value in options.items() for word in (f"--{name}", value))]

    def _answers(self):
        import redis

        with contextlib.suppress(redis.ConnectionError), self.client() as client:
            return client.ping()


def _main(action):
    for kind in (Postgres, Redis, MySQL):
        server = kind.shared()
        if action == "stop":
            if server:
                server.close()
            (NOTES / f"{kind.name}.json").unlink(missing_ok=True)
            continue
        if server is None and kind.programs():
            server = kind(durable=False).start()
            server.share()
        print(f"{kind.name}: " + (f"{server.host}:{server.port}" if server else "not installed"), flush=True)


if __name__ == "__main__":
    _main(sys.argv[1])

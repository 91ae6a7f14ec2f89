"""An installation on several "machines": a web server, schedulers and Celery workers, with homes of their own.

    def test_it(cluster):
        cluster.write("a.py", ...)
        cluster.start_web(), cluster.start_scheduler()
        worker = cluster.start_worker("-q", "gpu")
        worker.signal_all(signal.SIGSTOP)

A Cluster is the Home of the first scheduler, the web server and commands. All tasks write to its one `out`.
"""

import contextlib
import re
import signal

import psutil
import pytest
from cryptography.fernet import Fernet

from tests.support.home import Home, is_alive, wait_until
from tests.support.services import free_port

_FOR_SCHEDULERS_ONLY = re.compile(r"TRADEWIND__(DATABASE__|CORE__FERNET_KEY|CORE__DAGS_FOLDER|SCHEDULER__)")


class Machine(Home):
    """A home beside the cluster's. `process` is the worker or scheduler that was last started in it."""

    def __init__(self, cluster, name):
        super().__init__(cluster.root.parent / name)
        self.env = cluster.env | {"TRADEWIND_HOME": str(self.root)}
        self.process = None

    def start_worker(self, *flags, waits=True):
        self.process = self.start("celery", "worker", *flags)
        if waits:
            self.wait_for("Taking tasks")
        return self

    def start_standby(self):
        self.process = self.start("scheduler")
        self.wait_for("Standing by|Scheduling the DAGs")
        return self

    @property
    def said(self):
        return self.process.output.read_text()

    def wait_for(self, pattern):
        wait_until(lambda: re.search(pattern, self.said) or self.process.poll() is not None, pattern)
        assert re.search(pattern, self.said), self.said

    def processes(self):
        return _processes_at_home(self)

    def signal_all(self, number):
        """To every process of the machine, tasks included."""
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)


def _processes_at_home(home):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.environ().get("TRADEWIND_HOME") == str(home.root) and is_alive(process.pid):
                found.append(process)
    return found


class Cluster(Home):
    def __init__(self, root, database_url, broker_url=None, variable="TRADEWIND_HOME"):
        """With no broker, schedulers run the tasks themselves."""
        super().__init__(root, variable)
        # `store` waits for it, and no command need ever run in this home.
        (self.state / "run").mkdir(parents=True)
        self.port = free_port()
        self.machines = []
        self.set(
            database__url=database_url, core__dags_folder=self.dags, core__fernet_key=Fernet.generate_key().decode()
        )
        if broker_url:
            self.set(core__executor="CeleryExecutor", celery__broker_url=broker_url)
            self.set(webserver__web_server_port=self.port, core__execution_api_server_url=self.execution_url)

    @property
    def execution_url(self):
        return f"http://127.0.0.1:{self.port}/execution/"

    def start_web(self):
        process = self.start("webserver")
        wait_until(lambda: "Serving the web UI" in process.output.read_text() or process.poll() is not None)
        assert process.poll() is None, process.output.read_text()
        return process

    def add_machine(self):
        self.machines.append(Machine(self, f"machine-{len(self.machines)}"))
        return self.machines[-1]

    def add_worker(self, *, own_dags=False):
        """It has no way to the database and no key. Unless `own_dags`, it sees our DAG files under another path."""
        machine = self.add_machine()
        machine.env = {name: value for name, value in machine.env.items() if not _FOR_SCHEDULERS_ONLY.match(name)}
        if not own_dags:
            machine.dags.rmdir()
            machine.dags.symlink_to(self.dags)
            (machine.root / "plugins").symlink_to(self.root / "plugins")
        return machine

    def start_worker(self, *flags, waits=True):
        return self.add_worker().start_worker(*flags, waits=waits)

    def start_standby(self):
        """A scheduler with another home. It leads if no other does."""
        return self.add_machine().start_standby()

    def attempts(self, dag_id):
        """The rows of all its attempts, oldest first."""
        from sqlalchemy import select

        from tradewind.store.tables import attempt

        with self.store.read() as transaction:
            query = select(attempt).where(attempt.c.dag_id == dag_id).order_by(attempt.c.started_at)
            return transaction.connection.execute(query).all()

    def close(self):
        for machine in self.machines:
            machine.signal_all(signal.SIGKILL)
        super().close()
        for machine in self.machines:
            machine.close()


@pytest.fixture
def cluster(tmp_path, new_database, redis_url):
    """On PostgreSQL with Celery. Nothing is started yet."""
    made = Cluster(tmp_path / "home", new_database("postgresql"), redis_url)
    yield made
    made.close()

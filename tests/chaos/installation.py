"""The installation on trial: two schedulers, a web server and three workers, each on a host of its own."""

import json
import shutil
import threading
import time
from pathlib import Path

import httpx2

from tests.chaos.hosts import HUB, Host, clock, make_hub
from tests.chaos.records import Records
from tests.support.cluster import Cluster
from tests.support.services import Postgres, Redis
from tests.support.web import Web, http_client
from tradewind.model.calls import FindRuns
from tradewind.store.database import StoreError

# For one thing to happen, such as a takeover. It allows for a machine that has much else to do.
PATIENCE_SECONDS = 150
_PLACES = 20


class Stuck(Exception):
    """What had to happen did not."""


class Installation:
    def __init__(self, folder, plan, timeout_seconds):
        make_hub()
        self.plan, self.timeout_seconds = plan, timeout_seconds
        self.postgres = Postgres(host=HUB, password="of-the-database").start()
        self.redis = Redis(host=HUB, password="of-the-broker", durable=False).start()
        self.home = home = Cluster(folder / "home", self.postgres.new_database(), self.redis.url_of())
        self.web = Host("web", 2, home, "webserver")
        self._url = f"http://{self.web.address}:{home.port}"
        home.set(webserver__web_server_host=self.web.address, core__execution_api_server_url=f"{self._url}/execution/")
        home.set(scheduler__task_instance_heartbeat_timeout=timeout_seconds, core__parallelism=160)
        self.schedulers = [Host(f"scheduler{n}", 10 + n, home.add_machine(), "scheduler") for n in (1, 2)]
        self.workers = [
            Host(f"worker{n}", 20 + n, home.add_worker(), "celery", "worker", "-c", _PLACES) for n in (1, 2, 3)
        ]
        self.hosts = [self.web, *self.schedulers, *self.workers]
        (home.out / "plan.json").write_text(json.dumps(plan))
        shutil.copy(Path(__file__).with_name("dag_file.py"), home.dags)
        self._records, self._reading = Records(), threading.Lock()
        self._records_file = (home.out / "records").open("a+")
        # Set when the trial has failed, so that nobody waits any longer.
        self.is_abandoned = threading.Event()

    def start(self):
        accounts = Web(self.home)
        self._token, _ = accounts.session()
        accounts.close()
        for host in self.hosts:
            host.boot()
        self.wait_for(lambda: len(self._read(lambda tx: tx.dags.ids()) or ()) == len(self.plan["dags"]), "the DAGs")

    def wait_for(self, condition, what):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            if self.is_abandoned.wait(0.1) or time.monotonic() > deadline:
                raise Stuck(f"gave up waiting for {what}")
        return result

    def _read(self, query):
        """None while the database is down."""
        try:
            with self.home.store.read() as transaction:
                return query(transaction)
        except StoreError:
            return None

    def leader(self):
        """Its host and its term, if it has renewed its lease in time."""
        lease, now = self._read(lambda tx: (tx.head.lease(), tx.head.clock())) or (None, None)
        if lease and lease.holder and lease.expires_at > now:
            return next(host for host in self.schedulers if host.name == lease.host), lease.term
        return None

    def run_states(self):
        found = self.wait_for(
            lambda: self._read(lambda tx: [tx.runs.find(FindRuns(dag_id)) for dag_id in self.plan["dags"]]), "the runs"
        )
        return [(run.dag_id, str(run.logical_date.date()), str(run.state)) for runs in found for run in runs]

    def _post(self, method, path, body):
        """Sent again until it is answered, as a careful client would. 409 means that an earlier one got through."""

        def is_done():
            try:
                with http_client(self._url, headers={"Authorization": f"Bearer {self._token}"}) as client:
                    answer = client.request(method, f"/api/v2/{path}", json=body)
            except httpx2.TransportError:
                return False
            if answer.status_code not in (200, 409, 503):
                raise Stuck(f"{method} {path} was answered {answer.status_code}: {answer.text}")
            return answer.status_code != 503

        self.wait_for(is_done, f"an answer to {method} {path}")

    def trigger(self, dag_id, day):
        self._post("POST", f"dags/{dag_id}/dagRuns", {"logical_date": f"{day}T00:00:00Z"})

    def backfill(self, dag_id):
        """From the last day backwards, while catch-up comes from the first: both want the days in between."""
        days = self.plan["dags"][dag_id]["days"]
        dates = {"from_date": f"{days[1]}T00:00:00Z", "to_date": f"{days[-1]}T00:00:00Z"}
        self._post("PATCH", f"dags/{dag_id}", {"is_paused": False})
        order = {
            "dag_id": dag_id,
            "run_backwards": True,
            "max_active_runs": self.plan["dags"][dag_id]["runs_at_once"] + 1,
        }
        self._post("POST", "backfills", order | dates)

    def records(self, look=lambda records: records):
        """Gives what `look` makes of all that was written so far."""
        with self._reading:
            while True:
                place = self._records_file.tell()
                if not (line := self._records_file.readline()).endswith("\n"):
                    self._records_file.seek(place)
                    return look(self._records)
                self._records.add(line)

    def attempts(self):
        return self.records(lambda records: list(records.attempts.values()))

    def stubborn_tasks_on(self, host):
        """The attempts that have just ticked there."""
        lately = 100 * (clock() - 0.5)
        running = [each for each in self.attempts() if each.task[0] == "stubborn" and each.last[0] > lately]
        return [each for each in running if each.host == host.name]

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.providers.packages import providers_folder
from tests.providers.stand_in import StandIn
from tests.support import home as homes
from tradewind.authoring.xcom_json import from_json
from tradewind.model.calls import PullXComs

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def providers():
    """A folder with Apache's real providers, and Airflow beside them."""
    return providers_folder()


@pytest.fixture
def site(home, providers, monkeypatch):
    """A home that has the providers, and none of the developer's own credentials."""
    # The first test to import a library also compiles it.
    monkeypatch.setattr(homes, "PATIENCE_SECONDS", 170)
    own = ("AWS_", "GOOGLE_", "CLOUDSDK_", "DOCKER_", "KUBE", "SSH_", "PYTHONDONTWRITEBYTECODE")
    home.env = {
        name: value for name, value in home.env.items() if not name.startswith(own) and "proxy" not in name.lower()
    }
    home.env |= {"PYTHONPATH": os.pathsep.join(map(str, (HERE / "site", providers))), "HOME": str(home.out)}
    home.env |= {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}
    home.set(core__dagbag_import_timeout=150)
    return home


@pytest.fixture
def connect(site):
    def connect(conn_id, conn_type, **fields):
        site.env[f"AIRFLOW_CONN_{conn_id.upper()}"] = json.dumps({"conn_type": conn_type, **fields})

    return connect


@pytest.fixture
def schedule(site):
    """Has the scheduler run a file in dags/ once. Gives each task's XComs, by task and key."""

    def schedule(dag_id):
        site.copy(HERE / "dags" / f"{dag_id}.py")
        site.start_scheduler()
        homes.wait_until(lambda: site.runs(dag_id) or _import_error(site), "the file to load")
        assert not _import_error(site)
        [run] = site.finished_runs(dag_id)
        others = {name: state for name, state in site.states(dag_id).items() if state != "success"}
        failed = [name for name, state in others.items() if state == "failed" and "[" not in name]
        assert others == {}, "\n".join(site.log(dag_id, run.run_id, name)[-2500:] for name in failed)
        xcoms = {}
        with site.store.read() as transaction:
            for each in transaction.xcoms.pull(PullXComs(dag_id, run.run_id, None)):
                xcoms.setdefault(each.task_id, {})[each.key] = json.loads(json.dumps(from_json(each.json)))
        return xcoms

    return schedule


def _import_error(home):
    with home.store.read() as transaction:
        return "".join(each.error or "" for each in transaction.dags.files())


@pytest.fixture
def python(site):
    """Runs a script with `airflow` served, and gives what it printed as JSON."""

    def python(source):
        command = [sys.executable, "-c", "import json, tradewind.as_airflow\n" + textwrap.dedent(source)]
        done = subprocess.run(command, env=site.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        return json.loads(done.stdout.splitlines()[-1])

    return python


@pytest.fixture
def stand_in():
    with StandIn() as server:
        yield server

"""Each scenario ends as it did on real Airflow. See README.md."""

import gc
import subprocess
import sys
import threading
from argparse import Namespace
from functools import partial
from pathlib import Path

import pytest

from tests.scenarios import check
from tests.support.home import TRADEWIND
from tests.support.installations import INSTALLATIONS, make_home
from tests.why.bench import Bench

HERE = Path(__file__).parent
FAMILIES = sorted({path.stem.partition("_")[0] for path in (HERE / "expected").glob("*.json")})


@pytest.mark.timeout(400)
@pytest.mark.parametrize("family", FAMILIES)
def test_scenarios_end_as_on_airflow(family):
    expected = len(list((HERE / "expected").glob(f"{family}_*.json")))
    command = [sys.executable, HERE / "check.py", "--cli", TRADEWIND, "--only", f"{family}_*", "--timeout", "200"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.endswith(f"{expected}/{expected} passed\n"), done.stdout + done.stderr


class _HomeEngine(check.Engine):
    """The hundreds of commands that only read run in this process."""

    def __init__(self, home):
        super().__init__(TRADEWIND, [], home.root)
        home.env |= {name: value for name, value in self.env.items() if name.startswith(("AIRFLOW__", "SCENARIO_"))}
        self.env, self._home, self._turn = home.env, home, threading.Lock()

    def start(self, command):
        self.services["scheduler"] = process = self._home.start(*command.split())
        (self.home / "scheduler.log").symlink_to(process.output)

    def call(self, *words):
        if words[1] not in ("list-runs", "states-for-dag-run"):
            return super().call(*words)
        with self._turn:
            try:
                return Bench(self._home).run(*words)[0]
            except Exception as error:
                raise check.CommandError(repr(error)) from error
            finally:
                # Closes the command's connection to the database.
                gc.collect(1)


@pytest.mark.timeout(500)
@pytest.mark.parametrize("installation", [name for name in INSTALLATIONS if name != "sqlite"])
def test_scenarios_end_the_same_on_a_server(request, installation, tmp_path, monkeypatch):
    # A Bench takes sys.stdout for itself while it runs in another thread.
    monkeypatch.setattr(check, "print", partial(print, file=sys.stdout), raising=False)
    home = make_home(request, installation, tmp_path / "home")
    home.dags.rmdir()
    scenarios = [check.Scenario(HERE / "dags" / f"{path.stem}.py") for path in sorted(HERE.glob("expected/*.json"))]
    arguments = Namespace(folder=HERE, scheduler_flags="", also=[], timeout=300, record=False)
    assert check.run_all(_HomeEngine(home), scenarios, arguments) == len(scenarios)
    if INSTALLATIONS[installation][1]:
        assert not list(home.state.glob("run/guard*")), "the scheduler ran a task itself"

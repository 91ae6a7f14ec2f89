"""Each runs the simulation's own command, as the hash seed of a process cannot be set once it has started."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.simulation.dag_files import FEATURES
from tests.simulation.planted import BUGS
from tests.simulation.promises import Promise
from tests.simulation.world import FAULTS

SEEDS = 400
COMMANDS = (
    *("trigger", "pause", "unpause", "unpause --from-next", "drain", "clear", "mark a task", "mark a run"),
    *("backfill", "pause a backfill", "resume a backfill", "cancel a backfill"),
    *("set a pool", "delete a pool", "delete a run", "delete a DAG"),
)


def simulate(folder, *flags):
    file = folder / "report.json"
    command = [sys.executable, "-m", "tests.simulation", "--json", file, *flags]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert file.exists(), done.stderr
    report = json.loads(file.read_text())
    assert done.returncode == bool(report["failures"])
    return report | {"output": done.stdout}


@pytest.mark.timeout(600)
def test_the_promises_hold_in_worlds_that_replay_alike(tmp_path_factory):
    report = simulate(tmp_path_factory.mktemp("all"), "--seeds", f"0:{SEEDS}")
    assert not report["failures"], report["output"]
    assert report["next"] == SEEDS

    expected = [f"fault: {each}" for each in FAULTS] + [f"feature: {each}" for each in FEATURES]
    assert [each for each in expected + [f"command: {each}" for each in COMMANDS] if each not in report["counts"]] == []

    # In another process, and without the worlds that came before.
    again = simulate(tmp_path_factory.mktemp("again"), "--seeds", f"{SEEDS - 30}:{SEEDS}")["digests"]
    assert len(set(again.values())) == 30
    assert again.items() <= report["digests"].items()


@pytest.mark.timeout(600)
@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught_by_the_promise_that_it_breaks(tmp_path, bug):
    promise = BUGS[bug][0]
    report = simulate(tmp_path, "--seeds", f"0:{SEEDS}", "--plant", bug, "--until", promise)
    seeds = [seed for failure, seeds in report["failures"].items() if failure.startswith(promise) for seed in seeds]
    assert seeds, report["output"]
    assert f"python -m tests.simulation --seeds {seeds[0]} --trace --plant {bug}" in report["output"]


def test_each_promise_has_a_planted_bug():
    assert {promise for promise, *_ in BUGS.values()} == set(Promise)

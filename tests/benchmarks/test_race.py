"""The real command at its smallest sizes, and what it makes of figures."""

import contextlib
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from benchmarks import processes
from benchmarks.__main__ import main
from benchmarks.entrants import Entrants
from benchmarks.errors import BenchmarkError
from benchmarks.race import Plan, Race
from benchmarks.results import Figure, Results
from benchmarks.rows import Length, Row, Setup, Stage
from benchmarks.sizes import FOR_PEERS, FULL
from benchmarks.units import Unit
from tests.support.home import is_alive, wait_until

SMALLEST = ["--tiny", "--rounds", "1"]


def test_a_peer_that_fails_loses_no_other_figure(tmp_path, capsys):
    broken = tmp_path / "venv" / "bin" / "airflow"
    broken.parent.mkdir(parents=True)
    broken.write_text("#!/bin/sh\nexit 3\n")
    broken.chmod(0o755)
    rows = ["chain", "fan-out", "mapped", "backfill", "leader-sqlite"]
    contenders = ["--airflow", str(tmp_path / "venv"), "--contenders", "airflow2", "tradewind", "floor"]

    assert main([*SMALLEST, *contenders, "--out", str(tmp_path), "--only", *rows]) == 1

    figures = Results.load(tmp_path / "results.json").figures
    assert list(figures) == rows
    for row in rows:
        for name, figure in figures[row].items():
            assert (bool(figure.failure), len(figure.samples)) == ((True, 0) if name == "airflow2" else (False, 1))
    assert set(figures["chain"]) == {"airflow2", "tradewind", "floor"}
    assert "| failed |" in capsys.readouterr().out


@pytest.mark.parametrize(("floor_fails_at", "floors_turns"), [(None, 10), (2, 3)])
def test_the_floor_takes_turns_with_tradewind(tmp_path, floor_fails_at, floors_turns):
    turns = []

    def measure(contender, job, sizes, number):
        turns.append((number, contender.name))
        if (contender.name, number) == ("Floor", floor_fails_at):
            raise BenchmarkError("a task ran twice")
        return number + 1

    row = Row("hop", "", Unit.TIME, Stage(Setup.DEFAULTS), "chain", measure, measure, {}, Length.FLEETING)
    plan, results = Plan([row], ["floor", "tradewind"], rounds=2, is_tiny=False), Results("a machine")
    with contextlib.ExitStack() as servers:
        Race(plan, Entrants(tmp_path, servers, {}), results, lambda: None).run()

    in_pairs = [(number, name) for number in range(floors_turns) for name in ("Tradewind", "Floor")]
    assert turns == in_pairs + [(number, "Tradewind") for number in range(floors_turns, 10)]
    assert results.cost(row, "tradewind") == 5.5
    assert results.cost(row, "floor") == (None if floor_fails_at else 5.5)
    assert results.has_failed() == bool(floor_fails_at)


@pytest.mark.parametrize(
    ("ours", "floor", "verdict", "exit_code"),
    [
        (0.004, 0.002, "5.0 ms: met", 0),
        (0.0055, 0.002, "5.0 ms: **missed**", 1),
        (0.0055, 0.004, "6.0 ms, by the floor: met", 0),
        (0.0065, 0.004, "6.0 ms, by the floor: **missed**", 1),
    ],
)
def test_the_target_is_the_strictest_that_the_floor_allows(tmp_path, ours, floor, verdict, exit_code):
    costs = {"tradewind": ours, "floor": floor, "airflow2": 0.5, "airflow3": 0.3, "prefect": 0.02}
    chain = {name: Figure(FULL._asdict(), [cost, cost, 9]) for name, cost in costs.items()}
    chain["prefect"] = Figure(FOR_PEERS._asdict(), [costs["prefect"]], "all tasks share one process")
    Results("a machine", {name: name for name in costs}, {"chain": chain}).save(tmp_path / "results.json")

    assert main(["--keep", "--out", str(tmp_path), "--contenders"]) == exit_code

    assert f"all tasks share one process | {verdict} |" in (tmp_path / "table.md").read_text()
    words = set(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())
    assert {"Tradewind", "500 ms", "20 ms*", "* all tasks share one process"} <= words
    assert any("fan out 100" in each for each in words)


def test_a_service_leaves_no_process_behind():
    leave_two = (
        "import subprocess, time\n"
        "subprocess.run('sleep 600 & echo $!', shell=True)\n"
        "print(subprocess.Popen(['sleep', '600'], start_new_session=True).pid, flush=True)\n"
        "time.sleep(600)"
    )
    with processes.running([sys.executable, "-c", leave_two], stdout=subprocess.PIPE) as service:
        pids = [service.pid, *(int(service.stdout.readline()) for _ in range(2))]
    service.stdout.close()
    wait_until(lambda: not any(map(is_alive, pids)), "its processes to end")

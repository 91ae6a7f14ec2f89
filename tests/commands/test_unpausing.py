"""What `unpause` says, and `pause --drain`."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.why.bench import Bench, days
from tradewind.model.errors import TradewindError
from tradewind.services import unpausing

PAUSED = "is_paused_upon_creation=True"


@pytest.fixture
def bench(home):
    return Bench(home)


def test_it_says_how_many_runs_start_and_that_many_do(bench):
    bench.write("d", arguments=f"{days(5)}, {PAUSED}, max_active_runs=2")
    bench.write("latest", arguments=f"schedule_interval='@yearly', catchup=False, {PAUSED}")
    bench.run("dags", "backfill", "d", "--days", "2024-01-01..2024-01-02")
    bench.run("dags", "trigger", "d", "-e", "2024-01-03T06:00")
    said = bench.run("dags", "unpause", "d")[1]
    assert "d will start 4 runs now, 2 at a time, the first new one dated 2024-01-03T00:00:00+00:00" in said
    assert "No later run is scheduled" in said and "No scheduler is running" in said
    said = bench.run("dags", "unpause", "latest")[1]
    assert "start 1 run now" in said and re.search(r"The next is due at \d+-01-01T00:00:00\+00:00, in ", said)
    bench.home.start_scheduler()
    bench.succeeds("d", 2 + 4)
    bench.succeeds("latest", 1)
    assert bench.run("dags", "unpause", "d")[1] == "d was not paused.\n"


@pytest.mark.parametrize("schedule", ["'@once'", "'@continuous'", "timedelta(days=1), catchup=False"])
def test_schedules_that_start_one_run(bench, schedule):
    bench.write("d", arguments=f"schedule_interval={schedule}, max_active_runs=1, {PAUSED}")
    assert "d will start 1 run now" in bench.run("dags", "unpause", "d")[1]


def test_years_of_minutes_are_not_counted_one_by_one(bench, monkeypatch):
    monkeypatch.setattr(unpausing, "MOST_COUNTED", 100)
    bench.write("d", arguments=f"schedule_interval='* * * * *', {PAUSED}")
    before = datetime.now(UTC)
    said = bench.run("dags", "unpause", "d", "--from-next")[1]
    after = datetime.now(UTC)
    count = int(re.search(r"Passed over about ([\d,]+) runs", said)[1].replace(",", ""))
    assert before - timedelta(minutes=1) < datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=count) <= after
    due_at = datetime.fromisoformat(re.search(r"start no run now. The next is due at (\S+),", said)[1])
    assert before < due_at <= after + timedelta(minutes=1)


def test_draining_ends_in_a_pause(bench):
    hold = bench.flag("hold-d-a")
    bench.write("d", "work('a') >> work('b')", f"{days(5)}, max_active_runs=1")
    bench.home.start_scheduler()
    bench.why("running", "d")
    with pytest.raises(TradewindError, match="a is running"):
        bench.run("dags", "requeue", "d", "2024-01-01")
    assert bench.rows("dags", "pause", "d", "--drain") == [{"dag_id": "d", "is_paused": "False", "is_draining": "True"}]
    hold.unlink()
    bench.why("paused", "d")
    assert (bench.ran("d"), len(bench.home.runs("d"))) == (["a 2024-01-01", "b 2024-01-01"], 1)
    assert bench.rows("dags", "pause", "d", "--drain")[0]["is_paused"] == "True"
    with pytest.raises(TradewindError, match="has ended"):
        bench.run("dags", "requeue", "d", "2024-01-01")

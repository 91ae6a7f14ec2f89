"""Each verdict can fail, and only for its own cause."""

import pytest

from tests.chaos.plan import Task, expected_tasks, make_plan
from tests.chaos.records import Records
from tests.chaos.verdicts import doubled_in_store, judge, lost_commands, misrecorded, overdrawn, unsuccessful_runs

EXPECTED = expected_tasks({"dag": {"days": ["monday"], "tasks": {"a": Task(), "b": Task(("a",))}}})


def line(event, seconds, attempt, *, id=None, run="run", day="monday", booted=0, pid=1, pulled=""):
    """`attempt` is the task and the try, as in a1."""
    task, try_number = attempt
    return f"{event} {booted} {seconds - booted} dag {day} {run} {task} {try_number} {id or attempt} h {pid} {pulled}"


CUT_SHORT = [line("start", 1, "a1"), line("tick", 2, "a1")]
RETRY = [line("start", 3, "a2", booted=3), line("end", 4, "a2", booted=3)]
B = [line("start", 4, "b1", pulled="a2"), line("end", 6, "b1")]
CLEAN = [*CUT_SHORT, *RETRY, *B]


def records_of(lines):
    records = Records()
    for each in lines:
        records.add(each)
    return records


def failed(lines):
    return [name for name, breaches in judge(EXPECTED, records_of(lines)).items() if breaches]


def test_a_retry_on_a_rebooted_machine_is_clean():
    assert failed(CLEAN) == []


@pytest.mark.parametrize(
    ("verdict", "lines"),
    [
        ("tasks lost", CLEAN[:-2]),
        ("tasks lost", CLEAN[:-1]),
        ("tasks lost", [*CLEAN[:-1], line("fail", 6, "b1")]),
        ("attempts run twice", [*CLEAN, line("start", 7, "b1", pid=2, pulled="a2")]),
        (
            "attempts run twice",
            [*CLEAN, line("start", 7, "b1", id="x", pulled="a2"), line("end", 8, "b1", id="x")],
        ),
        ("attempts of one task at once", [*CLEAN, line("tick", 3.01, "a1", pid=2)]),
        ("attempts of one task at once", [*CLEAN, line("tick", 3, "a1")]),
        (
            "runs doubled",
            [*CLEAN, line("start", 7, "b1", id="x", run="again", pulled="a2"), line("end", 8, "b1", id="x")],
        ),
        ("runs doubled", [*CLEAN, line("start", 7, "a1", id="x", day="tuesday")]),
        ("tasks started before their upstream ended", [*CUT_SHORT, *B, *RETRY]),
        ("XComs stale or missing", [*CUT_SHORT, *RETRY, line("start", 5, "b1", pulled="a1"), B[1]]),
        ("XComs stale or missing", [*CUT_SHORT, *RETRY, line("start", 5, "b1"), B[1]]),
    ],
)
def test_a_breach_fails_its_verdict(verdict, lines):
    assert failed(lines) == [verdict]


def test_a_run_that_failed_or_was_never_made_is_no_success():
    assert unsuccessful_runs(EXPECTED, [("dag", "monday", "success")]) == []
    assert unsuccessful_runs(EXPECTED, [("dag", "monday", "failed")]) == ["dag monday failed"]
    assert unsuccessful_runs(EXPECTED, []) == ["dag monday is missing"]


def test_a_run_that_is_stored_twice_or_promised_in_vain():
    monday, promised = ("dag", "monday", "success"), {"dags trigger": {("dag", "monday")}}
    assert (doubled_in_store([monday]), lost_commands(promised, [monday])) == ([], [])
    assert doubled_in_store([monday, ("dag", "monday", "failed")]) == ["dag monday has 2 runs"]
    assert lost_commands(promised, []) == ["`dags trigger` made no dag monday"]


def test_each_limit_can_be_overdrawn():
    plan = {"parallelism": 1, "pools": {"p": 1}, "dags": {"dag": {"pool": "p", "tasks_at_once": 1, "runs_at_once": 1}}}
    assert overdrawn(plan, records_of(CLEAN)) == []
    # Between two tasks of the first run, and then beside one.
    between = line("start", 2.5, "a1", id="x", run="run__2", day="tuesday")
    beside = line("start", 5, "a1", id="x", run="backfill__2", day="tuesday")
    assert overdrawn(plan, records_of([*CLEAN, between])) == ["max_active_runs of dag is 1, and 2 ran"]
    assert len(overdrawn(plan, records_of([*CLEAN, beside]))) == 4


def test_only_an_attempt_that_was_killed_may_be_lost():
    records, results = records_of(CLEAN), {"a1": "failed", "a2": "success", "b1": "success", "x": "never_started"}
    assert misrecorded(records, results, {"a1"}) == []
    assert len(misrecorded(records, results, set())) == 1
    for wrong in ({"a1": "success"}, {"a1": "never_started"}, {"a2": "failed"}, {"b1": None}, {"x": "success"}):
        assert len(misrecorded(records, results | wrong, {"a1"})) == 1


@pytest.mark.parametrize("count", [100, 200, 5000])
def test_the_plan_has_the_tasks_that_were_asked_for(count):
    assert count <= len(expected_tasks(make_plan(count, 10, 1)["dags"])) < count + 5

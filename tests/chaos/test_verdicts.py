"""Each verdict can fail, and only for its own cause."""

import pytest

from tests.chaos.plan import Task, expected_tasks, make_plan
from tests.chaos.records import Records
from tests.chaos.verdicts import judge, unsuccessful_runs

EXPECTED = expected_tasks({"dag": {"days": ["monday"], "tasks": {"a": Task(), "b": Task(("a",))}}})


def line(event, seconds, attempt, *, id=None, run="run", day="monday", booted=0, pid=1, pulled=""):
    """`attempt` is the task and the try, as in a1."""
    task, try_number = attempt
    return f"{event} {booted} {seconds - booted} dag {day} {run} {task} {try_number} {id or attempt} h {pid} {pulled}"


CUT_SHORT = [line("start", 1, "a1"), line("tick", 2, "a1")]
RETRY = [line("start", 3, "a2", booted=3), line("end", 4, "a2", booted=3)]
B = [line("start", 4, "b1", pulled="a2"), line("end", 6, "b1")]
CLEAN = [*CUT_SHORT, *RETRY, *B]


def failed(lines):
    records = Records()
    for each in lines:
        records.add(each)
    return [name for name, breaches in judge(EXPECTED, records).items() if breaches]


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


@pytest.mark.parametrize("count", [100, 200, 5000])
def test_the_plan_has_the_tasks_that_were_asked_for(count):
    assert count <= len(expected_tasks(make_plan(count, 10, 1)["dags"])) < count + 5

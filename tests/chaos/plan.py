"""The DAGs of a trial and the runs that each is to have. `dag_file.py` builds them."""

from datetime import date, timedelta
from typing import NamedTuple


class Task(NamedTuple):
    upstream: tuple[str, ...] = ()
    kind: str = "plain"
    # Of a tenth of a second. None is 0 to 2, by the seed.
    ticks: int | None = None
    # Of a mapped task.
    width: int = 0


_CHAIN = {
    "first": Task(),
    "shell": Task(("first",), "shell"),
    "flaky": Task(("shell",), "flaky"),
    "parent": Task(("flaky",), "parent"),
    "last": Task(("parent",)),
}
_LEAVES = {f"leaf{number}": Task(("root",), kind) for number, kind in enumerate(["plain"] * 6 + ["shell", "flaky"])}
_FAN = {"root": Task(), **_LEAVES, "join": Task(tuple(_LEAVES))}
_MAPPED = {"root": Task(), "each": Task(("root",), width=6), "join": Task(("each",), "shell")}


def make_plan(task_count, timeout_seconds, seed):
    """It has that many tasks, or up to four more."""
    long_ticks = 10 * timeout_seconds + 10
    # These run until the faults are over, so that there is always a task to hit.
    stubborn = {f"{kind}{n}": Task((), kind, long_ticks) for kind in ("stubborn", "stubborn_shell") for n in range(3)}
    long = {
        "long": Task((), ticks=long_ticks),
        "long_shell": Task((), "shell", long_ticks),
        "after": Task(("long", "long_shell")),
    }
    # A lost task holds up its run for a timeout, and others must be there to go on.
    many = max(task_count // 200, 2)
    dags = {
        "stubborn": _dag(stubborn, 1, is_scheduled=False),
        "long": _dag(long, max(task_count // 500, 1), runs_at_once=2),
        "fans": _dag(_FAN, task_count // 30, runs_at_once=many),
        "backfilled": _dag(_MAPPED, task_count // 32, runs_at_once=many // 2),
        "triggered": _dag(_FAN, task_count // 60, is_scheduled=False, runs_at_once=many),
    }
    dags["chains"] = _dag(_CHAIN, -((len(expected_tasks(dags)) - task_count) // len(_CHAIN)), runs_at_once=2 * many)
    return {"seed": seed, "dags": dags}


def make_plan_for_kills(kill_count, seed):
    """About six tasks to a kill, within limits that are all tight."""
    # They run until the kills are over, so that there is always a task to hit, and a stubborn child to be rid of.
    stubborn = {kind: Task((), kind, 1) for kind in ("stubborn", "stubborn_shell")}
    dags = {
        "stubborn": _dag(stubborn, 1, is_scheduled=False),
        "chains": _dag(_CHAIN, max(kill_count // 5, 3), runs_at_once=2),
        "fans": _dag(_FAN, max(kill_count // 8, 2), runs_at_once=2, tasks_at_once=3),
        "backfilled": _dag(_MAPPED, max(kill_count // 7, 3), runs_at_once=2, pool="few"),
        "backfilled_alone": _dag(_CHAIN, max(kill_count // 7, 2), runs_at_once=2, pool="few"),
        "triggered": _dag(_CHAIN, max(kill_count // 10, 2), is_scheduled=False, runs_at_once=1),
    }
    return {"seed": seed, "dags": dags, "parallelism": 8, "pools": {"few": 2}}


def _dag(tasks, run_count, *, is_scheduled=True, runs_at_once=4, tasks_at_once=32, pool="default_pool"):
    days = [str(date(2020, 1, 1) + timedelta(days=number)) for number in range(run_count)]
    limits = {"runs_at_once": runs_at_once, "tasks_at_once": tasks_at_once, "pool": pool}
    return {"tasks": tasks, "days": days, "is_scheduled": is_scheduled, **limits}


def expected_tasks(dags):
    """Each task as (DAG, logical day, name), with those that must end before it starts."""
    expected = {}
    for dag_id, shape in dags.items():
        names = {
            task_id: [f"{task_id}[{index}]" for index in range(task.width)] or [task_id]
            for task_id, task in shape["tasks"].items()
        }
        for day in shape["days"]:
            for task_id, task in shape["tasks"].items():
                upstream = [(dag_id, day, name) for each in task.upstream for name in names[each]]
                expected |= {(dag_id, day, name): upstream for name in names[task_id]}
    return expected

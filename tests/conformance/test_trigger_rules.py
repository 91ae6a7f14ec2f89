"""Every case of trigger_rules.jsonl, decided by the engine over a run's instances."""

import json
from pathlib import Path

import pytest

from tests.engine.world import NOON, dag, task
from tradewind.authoring.base_operator import trigger_rule_named
from tradewind.engine.active_run import ActiveRun
from tradewind.engine.graph import Graph
from tradewind.engine.turn import Policy, Turn
from tradewind.model.changes import Changes
from tradewind.model.runs import Run, TaskInstance
from tradewind.model.states import Dialect, RunState, RunType, TaskState

CASES = [json.loads(line) for line in (Path(__file__).parent / "tables/trigger_rules.jsonl").read_text().splitlines()]
OUTCOMES = {"scheduled": "run", None: "wait", "skipped": "skipped", "upstream_failed": "upstream_failed"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_trigger_rule(case):
    states = {f"work_{n}": state for n, state in enumerate(case["upstream"])}
    states |= {f"setup_{n}": state for n, state in enumerate(case.get("setups", []))}
    subject = task(
        "subject", " ".join(states), trigger_rule=trigger_rule_named(case["rule"], None), is_teardown="setups" in case
    )
    graph = Graph(dag(*(task(name, is_setup=name.startswith("setup")) for name in states), subject), "", "")
    run = Run(
        dag_id="d",
        run_id="r",
        run_type=RunType.MANUAL,
        state=RunState.RUNNING,
        logical_date=NOON,
        interval_start=NOON,
        interval_end=NOON,
        run_after=NOON,
        dialect=Dialect.AIRFLOW_3 if case.get("dialect") == "trigger" else Dialect.AIRFLOW_2,
        dag_version="",
        queued_at=NOON,
    )
    instances = [
        TaskInstance(dag_id="d", run_id="r", task_id=name, state=None if state == "none" else TaskState(state))
        for name, state in (states | {"subject": "none"}).items()
    ]
    active = ActiveRun(run, graph, instances, Policy(), order=None, catchup=False, ignores_past=False)
    list(active.examine(Turn(NOON, None, Changes())))
    assert OUTCOMES[instances[-1].state] == case["outcome"]

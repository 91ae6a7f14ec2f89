"""Each task's state and result, against what record.py took from Airflow 2.11.2 and 3.3.2."""

import json
from pathlib import Path

import pytest

from tradewind.model.calls import PullXComs

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["standard_2", "standard_3"])
def test_tasks_end_as_in_airflow(home, name):
    home.copy(HERE / "dags" / f"{name}.py")
    expected = json.loads((HERE / "expected" / f"{name}.json").read_text())
    any_failed = any(state == "failed" for state, _ in expected.values())
    home.run("dags", "test", name, "2024-03-01T03:00:00+00:00", exits=int(any_failed))
    [run] = home.runs(name)
    with home.store.read() as transaction:
        returned = transaction.xcoms.pull(PullXComs(name, run.run_id, "return_value"))
    results = {xcom.task_id: json.loads(xcom.json) for xcom in returned}
    assert {task_id: [state, results.get(task_id)] for task_id, state in home.states(name).items()} == expected

"""The files in dags/, against what real Airflow made of them. record_expected.py writes expected/."""

import json
from pathlib import Path

import pytest

from tests.authoring.harness import load_all
from tradewind.authoring.specs import describe
from tradewind.model.states import Dialect

HERE = Path(__file__).parent
both_airflows = pytest.mark.parametrize("dialect", [Dialect.AIRFLOW_2, Dialect.AIRFLOW_3])


def recorded(dialect, name):
    return json.loads((HERE / "expected" / f"airflow_{dialect}.json").read_text())[name]


def dags_of(name, dialect, folder):
    return load_all(folder / "dag_file.py", (HERE / "dags" / f"{name}.py").read_text(), fallback=dialect)


@both_airflows
def test_wiring(dialect, tmp_path):
    ours = {
        f"{dag.dag_id}/{task.task_id}": {
            "upstream": list(task.upstream),
            "marks": [task.is_setup, task.is_teardown, task.teardown_fails_run, task.trigger_rule],
            "setups": list(task.indirect_setups),
        }
        for dag in dags_of("wiring", dialect, tmp_path)
        for task in describe(dag).tasks
    }
    assert ours == recorded(dialect, "wiring")


def test_a_teardown_waits_for_all_between_its_setup_and_itself(tmp_path):
    spec = describe(next(dag for dag in dags_of("wiring", Dialect.AIRFLOW_3, tmp_path) if dag.dag_id == "scopes"))
    assert {task.task_id: task.indirect_scope for task in spec.tasks if task.indirect_scope} == {"teardown": ("a", "b")}


@both_airflows
def test_values(dialect, tmp_path, runtime):
    [dag] = dags_of("values", dialect, tmp_path)
    runtime.execute_every_index(dag)
    ours = {
        f"{ti.task_id}[{ti.map_index}]": [
            ti.state,
            next(iter(runtime.returned(ti.task_id, ti.map_index)), None),
            ti.label if dag.get_task(ti.task_id).map_index_template else None,
        ]
        for ti in runtime.instances
    }
    assert ours == recorded(dialect, "values")

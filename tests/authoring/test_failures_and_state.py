"""What the scenario v3_state cannot show: limits, expiry, weights and removal."""

import pytest

from tests.authoring.harness import run_of
from tradewind.authoring.dag_run import DagRun
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.specs import describe
from tradewind.model.states import RunType

WEIGHED = """
    from airflow.sdk import DAG, task
    from airflow.task.priority_strategy import PriorityWeightStrategy

    class Mine(PriorityWeightStrategy):
        def get_weight(self, ti):
            return {}

    with DAG("d"):
        task(lambda: 1, task_id="a", weight_rule=Mine(), priority_weight=3)()
        task(lambda: 1, task_id="b", weight_rule="dag_file.Mine", priority_weight=2)()
"""


def test_a_strategy_weighs_each_try(load):
    spec = describe(load(WEIGHED.format("max(ti.task.priority_weight - ti.try_number, 1)")))
    assert [[task.priority_after(tries) for tries in (0, 1, 2, 500)] for task in spec.tasks] == [
        [3, 2, 1, 1],
        [2, 1, 1, 1],
    ]


def test_a_strategy_that_reads_the_run_is_refused(load):
    with pytest.raises(InvalidArgument, match=r"reads `ti\.dag_run`"):
        describe(load(WEIGHED.format("ti.dag_run.conf['weight']")))


@pytest.mark.parametrize(
    ("use", "error"),
    [
        ("set('k', None)", "Use delete()"),
        ("set('k', {1})", "JSON's types"),
        ("set('k', 'x' * 2**24)", "limit of 16 MiB"),
        ("get('k' * 513)", "1 to 512 characters"),
    ],
)
def test_what_a_state_store_cannot_hold_is_refused(load, runtime, use, error):
    dag = load(f"""
        from airflow.sdk import DAG, task
        with DAG("d"):
            task(lambda task_state_store: task_state_store.{use}, task_id="t")()
    """)
    assert error in runtime.execute(dag, "t").reason


def test_a_test_run_of_airflow_2_has_its_place_in_the_schedule(load, runtime):
    dag = load("""
        from datetime import datetime
        from airflow import DAG
        from airflow.decorators import task
        with DAG("d", schedule_interval="@daily", start_date=datetime(2024, 1, 1)):
            task(lambda prev_ds, next_ds: [prev_ds, next_ds], task_id="t")()
    """)
    run = run_of(dag, run_type=RunType.MANUAL, is_test=True)
    assert not DagRun(run, dag).external_trigger
    assert runtime.results(dag, run) == {"t": ["2024-02-29", "2024-03-02"]}

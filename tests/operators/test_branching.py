from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from tests.authoring.harness import DAY, run_of

LATEST_ONLY = """
    from datetime import datetime
    from {} import DAG
    from airflow.operators.empty import EmptyOperator
    from airflow.operators.latest_only import LatestOnlyOperator

    with DAG("d", schedule="@daily", start_date=datetime(2024, 1, 1)):
        LatestOnlyOperator(task_id="latest") >> EmptyOperator(task_id="after")
"""


@pytest.mark.parametrize(("module", "interval_days"), [("airflow", 1), ("airflow.sdk", 0)])
def test_a_run_is_the_latest_until_the_next_is_due(load, runtime, module, interval_days):
    dag = load(LATEST_ONLY.format(module))
    due = DAY + timedelta(days=interval_days)
    run = run_of(dag, interval_end=due, run_after=due)
    for hours, skips in [(0, ()), (23, ()), (25, ("after",))]:
        with time_machine.travel(due + timedelta(hours=hours)):
            assert runtime.execute(dag, "latest", run).skips == skips


@pytest.mark.parametrize(("hour", "skipped"), [(12, "night"), (13, "day"), (16, "day"), (17, "day"), (18, "night")])
def test_a_span_past_midnight_holds_the_small_hours_of_the_dags_zone(load, runtime, hour, skipped):
    """Airflow takes the other branch after midnight."""
    dag = load("""
        import datetime, pendulum
        from airflow import DAG
        from airflow.operators.datetime import BranchDateTimeOperator
        from airflow.operators.empty import EmptyOperator

        with DAG("d", start_date=pendulum.datetime(2024, 1, 1, tz="Asia/Seoul")):
            BranchDateTimeOperator(
                task_id="when", target_lower=datetime.time(22), target_upper=datetime.time(2),
                follow_task_ids_if_true="night", follow_task_ids_if_false="day",
            ) >> [EmptyOperator(task_id="night"), EmptyOperator(task_id="day")]
    """)
    with time_machine.travel(datetime(2024, 3, 1, hour, tzinfo=UTC), tick=False):
        assert runtime.execute(dag, "when").skips == (skipped,)


def test_an_operator_that_asks_a_person_is_refused_by_name(load):
    with pytest.raises(ValueError, match=r"ApprovalOperator .* human-in-the-loop"):
        load("""
            from airflow.providers.standard.operators.hitl import ApprovalOperator
            ApprovalOperator(task_id="ask", subject="Go on?")
        """)

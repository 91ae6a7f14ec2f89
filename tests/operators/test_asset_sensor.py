from datetime import timedelta

import pytest

from tests.authoring.harness import DAY
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.model.assets import AssetEvent


@pytest.fixture
def sensor(load, runtime):
    """Over an asset with updates 1 hour before the run's logical date, at it, and 1 and 30 hours after."""
    runtime.asset_events = [
        AssetEvent(
            id=str(hours),
            name="orders",
            uri="orders",
            extra={"hours": hours},
            aliases=(),
            timestamp=DAY + timedelta(hours=hours),
            source_dag_id="maker",
            source_run_id="r",
            source_task_id="make",
            source_map_index=-1,
            source_interval_start=None,
            source_interval_end=None,
        )
        for hours in (-1, 0, 1, 30)
    ]
    return lambda arguments: load(f"""
        from datetime import timedelta
        from airflow.providers.standard.sensors.asset import *
        from airflow.sdk import DAG, Asset

        class OwnBound:
            def resolve(self, context):
                return "2024-03-01T00:30:00Z"

        with DAG("d"):
            AssetEventSensor(task_id="wait", asset=Asset("orders"), mode="reschedule", {arguments})
    """)


@pytest.mark.parametrize(
    ("arguments", "hours"),
    [
        ("after=LogicalDate()", [0, 1, 30]),
        ("after=DataIntervalStart(), before=DataIntervalEnd(), expected_count=2, count_policy='exact'", [0, 1]),
        ("after=RunAfter(offset=timedelta(hours=-23))", [1, 30]),
        ("before='{{ logical_date }}', ascending=False, limit=1", [0]),
        ("after=OwnBound(), process_result=lambda events: events[-1:]", [30]),
        ("after='2025-01-01', expected_count=0, count_policy='exact'", []),
    ],
)
def test_it_returns_the_events_between_its_bounds(sensor, runtime, arguments, hours):
    assert [event["extra"]["hours"] for event in runtime.results(sensor(arguments))["wait"]] == hours


@pytest.mark.parametrize("count", ["expected_count=4", "expected_count=2, count_policy='exact'"])
def test_it_waits_while_the_count_is_wrong(sensor, runtime, count):
    assert runtime.execute(sensor(f"after=LogicalDate(), {count}"), "wait").result == "rescheduled"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Set `after` or `before`"),
        ("partition_key='a'", "need Airflow 3.4"),
        ("after=RunStart(), count_policy='exact', limit=1", "Raise it to 2"),
    ],
)
def test_arguments_that_cannot_work_are_refused(sensor, arguments, message):
    with pytest.raises(InvalidArgument, match=message):
        sensor(arguments)

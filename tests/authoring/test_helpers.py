"""Airflow's small helpers, with the values that 2.11 gives."""

import signal
from datetime import UTC, datetime, timedelta

import pendulum
import pytest

from tradewind.authoring.collection import DagContext
from tradewind.authoring.dag import DAG
from tradewind.authoring.date_ranges import date_range
from tradewind.authoring.exceptions import AirflowTaskTimeout
from tradewind.authoring.stats import Stats
from tradewind.authoring.time_limits import timeout
from tradewind.authoring.utilities import prune_dict

NOON = datetime(2024, 1, 5, 12, tzinfo=UTC)


def spelt(dates):
    return " ".join(f"{each:%dT%H}" for each in dates)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"end_date": datetime(2024, 1, 7, 12), "delta": timedelta(days=1)}, "05T12 06T12 07T12"),
        ({"end_date": NOON + timedelta(days=2), "delta": "@daily"}, "05T12 06T00 07T00"),
        ({"num": -3, "delta": "0 0 * * *"}, "04T00 05T00 05T12"),
        ({"num": 2, "delta": timedelta(hours=-1)}, "05T12 05T13"),
        ({"num": 2}, ""),
    ],
)
def test_date_range(arguments, expected):
    assert spelt(date_range(NOON, **arguments)) == expected


def test_a_dag_lists_its_dates(load):
    dag = load("""
        from datetime import datetime
        from airflow import DAG
        dag = DAG("d", schedule_interval="@daily", start_date=datetime(2024, 1, 1))
    """)
    end = pendulum.datetime(2024, 1, 7)
    assert spelt(dag.get_run_dates(NOON, end)) == "06T00 07T00"
    assert spelt(dag.date_range(NOON, end_date=end)) == "05T12 06T00 07T00"
    assert spelt(dag.date_range(NOON, num=2)) == "05T12 06T00"


def test_the_dag_of_the_open_block():
    with DAG("d") as dag:
        assert DagContext.get_current_dag() is dag
    assert DagContext.get_current_dag() is None


def test_pruning():
    value = {"a": None, "b": [0, None, {"c": None}]}
    assert (prune_dict(value), prune_dict(value, "truthy")) == ({"b": [0, {}]}, {})


def test_a_timer_of_stats_measures():
    with Stats.timer("load") as timer:
        assert timer.duration is None
    assert timer.duration >= 0


@pytest.mark.parametrize(("outer", "inner", "expected"), [(0.05, 30, "outer"), (30, 0.05, "inner")])
def test_of_two_timeouts_the_sooner_holds(outer, inner, expected):
    with pytest.raises(AirflowTaskTimeout, match=expected), timeout(outer, "outer"), timeout(inner, "inner"):
        signal.pause()

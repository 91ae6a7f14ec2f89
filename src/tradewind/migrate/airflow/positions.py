"""Where Airflow stands in a DAG's schedule."""

from datetime import UTC, datetime

import sqlalchemy as sa
from msgspec.structs import replace

from tradewind.migrate.airflow.database import View, instant
from tradewind.migrate.airflow.runs import AUTOMATIC
from tradewind.model.timing import Interval
from tradewind.schedules.timing import Timing


def last_interval(view: View, dag_id: str, timing: Timing) -> Interval | None:
    """That of its latest scheduled or backfill run, which is where Airflow itself would go on from."""
    run = view["dag_run"]
    # A partitioned run has no logical date.
    date = sa.func.coalesce(run["logical_date"], run["run_after"]) if run.has("run_after") else run["logical_date"]
    query = sa.select(date.label("date"), *run.columns("data_interval_start data_interval_end"))
    for row in view.rows(
        query.where(run["dag_id"] == dag_id, run["run_type"].in_(AUTOMATIC)).order_by(date.desc()).limit(1)
    ):
        moment = instant(row.date)
        if row.data_interval_start and row.data_interval_end:
            start, end = instant(row.data_interval_start), instant(row.data_interval_end)
            return Interval(start, end, end_is_taken=start < end == moment)
        return _interval_dated(moment, timing)
    return None


def _interval_dated(date: datetime, timing: Timing) -> Interval:
    """For a run from before 2.2, when Airflow stored no intervals."""
    if timing.is_periodic and not timing.is_custom:
        catching_up = Timing(replace(timing.spec, start_date=date, end_date=None, catchup=True), timing.dialect)
        planned = catching_up.next_run(None, datetime.now(UTC))
        if planned and planned.logical_date == date:
            return planned.interval
    return Interval(date, date)

"""The range of logical dates that a backfill's flags mean."""

import re
from datetime import UTC, date, datetime, time, timedelta

from tradewind.engine.dialects import GUESS
from tradewind.model.errors import UsageError
from tradewind.model.zones import zone_named
from tradewind.schedules.dialects import named_schedule
from tradewind.schedules.instants import MICROSECOND
from tradewind.services.dates import has_zone, parse_instant
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag

Days = tuple[date, date]


def parse_days(text: str) -> Days:
    """`A..B`, or one day."""
    example = "Write it as in --days 2024-10-02..2024-10-05."
    parts = text.split("..")
    if len(parts) > 2 or not all(map(str.strip, parts)):
        raise UsageError(f"{text[:80]!r} is not a range of days. {example}")
    moments = [parse_instant(part, "UTC") for part in parts]
    for part, moment in zip(parts, moments, strict=True):
        # A month alone would be read as its first day.
        if has_zone(part) or ":" in part or moment.time() != time() or re.fullmatch(r"\s*\d{4}\D\d\d?\s*", part):
            raise UsageError(f"--days takes single days, with no time or zone, and {part!r} is not one. {example}")
    first, last = moments[0].date(), moments[-1].date()
    if first > last:
        raise UsageError(f"--days starts on {first}, after its end on {last}. Swap the days.")
    if first.year < 2 or last.year > 9998:
        raise UsageError(f"{text!r} is out of range. {example}")
    return first, last


def bounds_of(days: Days, dag: KnownDag) -> tuple[datetime, datetime]:
    """The first and the last instant of those days in the DAG's zone."""
    zone = zone_named(dag.spec.timing.timezone)
    start, end = (datetime.combine(day, time(), zone).astimezone(UTC) for day in (days[0], days[1] + timedelta(days=1)))
    return start, end - MICROSECOND


def on_own_tick(installation: Installation, dag: KnownDag, start: datetime) -> datetime:
    """The first of the scheduler's own dates from `start` on.

    A schedule that is a duration counts from wherever a backfill starts. Anywhere else, the runs would fall between
    the scheduler's, and cover their periods again.
    """
    delta = getattr(named_schedule(dag.spec.timing.schedule, dag.dialect or GUESS), "delta", None)
    if delta is None:
        return start
    now = datetime.now(UTC)
    with installation.store.read() as transaction:
        run_id = transaction.history.latest_scheduled_run_id(dag.dag_id)
        latest = transaction.runs.with_id(dag.dag_id, run_id) if run_id else None
    known = latest or dag.timing.next_run(None, now)
    if isinstance(delta, timedelta) and known and known.logical_date:
        return start + (known.logical_date - start) % delta
    origin = dag.spec.timing.start_date
    if origin is None or origin >= start or start >= now:
        return start
    dates = (run.logical_date for run in dag.timing.backfill_runs(origin, now, now))
    return next((each for each in dates if each >= start), start)

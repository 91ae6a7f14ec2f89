"""Reads the cases of the schedule tables. README.md in this folder describes their fields."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import pendulum
import pytest
from dateutil.relativedelta import relativedelta

from tradewind.authoring import timetables
from tradewind.model.states import Dialect
from tradewind.model.timing import Interval

Case = dict[str, Any]

_TABLES = Path(__file__).parent / "tables"
_DIALECTS = {"interval": Dialect.AIRFLOW_2, "trigger": Dialect.AIRFLOW_3}


def cases(table: str) -> list[Any]:
    """The table's cases as pytest parameters, with those on which Airflow is wrong."""
    own = [(case["id"], case) for case in _read(table)]
    disputed = [(f"disputed-{case['id']}", case) for case in _read("disputed") if case["table"] == table]
    return [pytest.param(case, id=name) for name, case in own + disputed]


def _read(table: str) -> list[Case]:
    return [json.loads(line) for line in (_TABLES / f"{table}.jsonl").read_text().splitlines()]


def dialect_of(case: Case) -> Dialect:
    return _DIALECTS[case["dialect"]]


def instant(text: str) -> datetime:
    """In UTC where the text has no offset."""
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def last_interval(case: Case) -> Interval | None:
    return Interval(*map(instant, case["last"])) if case.get("last") else None


def row(*values: datetime | str | None) -> list[str | None]:
    """The values as the tables write them."""
    return [value.isoformat().replace("+00:00", "Z") if isinstance(value, datetime) else value for value in values]


def dag_arguments(case: Case) -> dict[str, Any]:
    """The case's schedule, dates and catch-up, as a DAG file would pass them."""
    arguments = {"schedule": _schedule(case["schedule"])}
    for name in ("start_date", "end_date"):
        if case.get(name):
            moment = datetime.fromisoformat(case[name])
            arguments[name] = pendulum.instance(moment).in_timezone(case["timezone"]) if case["timezone"] else moment
    if "catchup" in case:
        arguments["catchup"] = case["catchup"]
    return arguments


def _schedule(written: dict[str, Any]) -> object:
    options = {name: _duration(value) if name in ("delta", "interval") else value for name, value in written.items()}
    match options.pop("kind"):
        case "none":
            return None
        case "once":
            return "@once"
        case "cron" | "delta" as kind:
            return options[kind]
        case "EventsTimetable":
            return timetables.EventsTimetable([pendulum.parse(event) for event in options.pop("events")], **options)
        case class_name:
            return getattr(timetables, class_name)(*options.pop("crons", ()), **options)


def _duration(written: dict[str, dict[str, int]]) -> timedelta | relativedelta:
    return timedelta(**written["timedelta"]) if "timedelta" in written else relativedelta(**written["relativedelta"])

"""What a DAG file may pass as its schedule, and the timetables that it gets back."""

import json
import re
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import dateutil.tz
import msgspec
import pendulum
import pytest
from dateutil.relativedelta import FR, MO, relativedelta

from tests.schedules.builders import at, timing
from tradewind.authoring.timetables import (
    ContinuousTimetable,
    CronDataIntervalTimetable,
    CronTriggerTimetable,
    DataInterval,
    DeltaDataIntervalTimetable,
    DeltaTriggerTimetable,
    EventsTimetable,
    MultipleCronTriggerTimetable,
    NullTimetable,
    OnceTimetable,
    TimeRestriction,
    Timetable,
    schedule_spec,
    timetable_for,
    timezone_name,
)
from tradewind.model.errors import ScheduleError
from tradewind.model.schedule_spec import ScheduleSpec, TimingSpec
from tradewind.model.states import Dialect, RunType

DAY = timedelta(days=1)


def spec_of(schedule: object, cron: bool | None = None, delta: bool | None = None) -> ScheduleSpec:
    return schedule_spec(schedule, cron_data_intervals=cron, delta_data_intervals=delta)


@pytest.mark.parametrize(
    ("schedule", "summary"),
    [
        (None, "None"),
        (" @Once ", "@once"),
        ("@CONTINUOUS", "@continuous"),
        ("@Quarterly\n", "0 0 1 */3 *"),
        ("@midnight", "@midnight"),
        (" 0  9 * * MON ", "0 9 * * MON"),
        (DAY, "1 day, 0:00:00"),
        (pendulum.duration(months=1), "30 days, 0:00:00"),
        (relativedelta(months=1, weekday=FR(-1)), "relativedelta(months=+1, weekday=FR(-1))"),
        (MultipleCronTriggerTimetable("@daily", "0 6 * * 1", timezone="UTC"), "0 0 * * *, 0 6 * * 1"),
        (EventsTimetable([at("2025-01-01"), at("2025-02-01")]), "2 events"),
        (EventsTimetable([], description="Match days"), "Match days"),
    ],
)
def test_summary(schedule: object, summary: str) -> None:
    assert timing(schedule).summary == summary


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ("60 * * * *", "its minute is '60'. Write 0 to 59"),
        ("0 0 * * MONDAY", "its day of week is 'MONDAY'"),
        ("0 0 12 * * ?", "seconds are the sixth field"),
        ("R 0 * * *", "its minute is 'R', which asks for a hashed or random value"),
        ("* * * *", "it has 4 fields"),
        ("@dayly", "Did you mean '@daily'?"),
        ("None", "write None, without quotes"),
        (MultipleCronTriggerTimetable("@daily", "0 25 * * *", timezone="UTC"), "its hour is '25'"),
        (timedelta(0), "does not move time forward"),
        (-DAY, "does not move time forward"),
        (relativedelta(day=31), "does not move time forward"),
        (DeltaTriggerTimetable(relativedelta(months=-1)), "does not move time forward"),
        (5, "The schedule 5 (int) is not supported"),
    ],
)
def test_a_bad_schedule_is_refused_with_its_cause(schedule: object, message: str) -> None:
    with pytest.raises(ScheduleError, match=re.escape(message)):
        spec_of(schedule)


def test_an_event_must_be_a_datetime() -> None:
    with pytest.raises(ScheduleError, match="is not a datetime"):
        EventsTimetable([date(2025, 1, 1)])


def test_an_ordinary_cron_is_checked_without_importing_croniter() -> None:
    script = (
        "import sys; from tradewind.schedules.cron_syntax import check_cron; import tradewind.schedules.timing;"
        "check_cron('*/5 9-17 1,15 * MON-FRI'); check_cron('@daily');"
        "print(sorted({'croniter', 'dateutil', 'pendulum'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize(
    ("spec", "dialect", "expected"),
    [
        (spec_of("@daily"), Dialect.AIRFLOW_2, CronDataIntervalTimetable("0 0 * * *", "Asia/Seoul")),
        (spec_of("@daily"), Dialect.AIRFLOW_3, CronTriggerTimetable("0 0 * * *", timezone="Asia/Seoul")),
        (spec_of("@daily", cron=False), Dialect.AIRFLOW_2, CronTriggerTimetable("@daily", timezone="Asia/Seoul")),
        (spec_of("@daily", cron=True), Dialect.AIRFLOW_3, CronDataIntervalTimetable("@daily", "Asia/Seoul")),
        (spec_of(DAY), Dialect.AIRFLOW_2, DeltaDataIntervalTimetable(DAY)),
        (spec_of(DAY), Dialect.AIRFLOW_3, DeltaTriggerTimetable(DAY)),
        (spec_of(DAY, cron=False), Dialect.AIRFLOW_2, DeltaDataIntervalTimetable(DAY)),
        (spec_of(DAY, delta=False), Dialect.AIRFLOW_2, DeltaTriggerTimetable(DAY)),
        (spec_of(DAY, delta=True), Dialect.AIRFLOW_3, DeltaDataIntervalTimetable(DAY)),
        (spec_of(DAY, cron=True, delta=False), Dialect.AIRFLOW_3, DeltaDataIntervalTimetable(DAY)),
        (spec_of(None), Dialect.AIRFLOW_2, NullTimetable()),
        (spec_of("@once"), Dialect.AIRFLOW_3, OnceTimetable()),
        (spec_of("@continuous"), Dialect.NATIVE, ContinuousTimetable()),
    ],
)
def test_the_timetable_follows_dialect_and_settings(spec: ScheduleSpec, dialect: Dialect, expected: Timetable) -> None:
    assert timetable_for(TimingSpec(spec, "Asia/Seoul"), dialect) == expected


def test_timetables_differ_by_any_argument() -> None:
    timetables = [
        CronDataIntervalTimetable("@daily", "UTC"),
        CronDataIntervalTimetable("@daily", "Asia/Seoul"),
        CronTriggerTimetable("@daily", timezone="UTC"),
        CronTriggerTimetable("@daily", timezone="UTC", interval=DAY),
        NullTimetable(),
        OnceTimetable(),
    ]
    assert len(set(timetables)) == len(timetables)


def test_a_native_timetable_is_dated_by_its_tick_whatever_the_settings() -> None:
    native = timetable_for(TimingSpec(spec_of("0 9 * * *", cron=True), "Asia/Seoul"), Dialect.NATIVE)
    restriction = TimeRestriction(pendulum.datetime(2025, 3, 5), None, True)
    info = native.next_dagrun_info(last_automated_data_interval=None, restriction=restriction)
    assert info
    assert (info.logical_date, info.data_interval) == (at("2025-03-05"), (at("2025-03-04"), at("2025-03-05")))
    assert type(native).deserialize(native.serialize()) == native


@pytest.mark.parametrize(
    ("timetable", "serialized"),
    [
        (OnceTimetable(), {}),
        (CronDataIntervalTimetable("@daily", "-03:00"), {"expression": "0 0 * * *", "timezone": -10800}),
        (DeltaDataIntervalTimetable(relativedelta(weeks=1, weekday=MO)), {"delta": {"days": 7, "weekday": [0]}}),
        (
            DeltaTriggerTimetable(DAY, interval=relativedelta(months=1, weekday=FR(-1))),
            {"delta": 86400.0, "interval": {"months": 1, "weekday": [4, -1]}},
        ),
        (
            CronTriggerTimetable("0 9 * * *", timezone="Asia/Tokyo", run_immediately=timedelta(minutes=1)),
            {"expression": "0 9 * * *", "timezone": "Asia/Tokyo", "interval": 0.0, "run_immediately": 60.0},
        ),
        (
            MultipleCronTriggerTimetable("0 1 * * *", "0 2 * * *", timezone="UTC", run_immediately=True),
            {"expressions": ["0 1 * * *", "0 2 * * *"], "timezone": "UTC", "interval": 0.0, "run_immediately": True},
        ),
        (
            EventsTimetable([pendulum.datetime(2025, 1, 1, tz="Asia/Tokyo")], True, description="Launch"),
            {
                "event_dates": ["2025-01-01T00:00:00+09:00"],
                "restrict_to_events": True,
                "description": "Launch",
                "_summary": "Launch",
            },
        ),
    ],
)
def test_a_timetable_survives_airflows_serialization_and_ours(timetable: Timetable, serialized: dict[str, Any]) -> None:
    assert timetable.serialize() == serialized
    assert type(timetable).deserialize(json.loads(json.dumps(serialized))) == timetable
    stored = msgspec.json.decode(msgspec.json.encode(TimingSpec(spec_of(timetable))), type=TimingSpec)
    assert timetable_for(stored, Dialect.AIRFLOW_3) == timetable


@pytest.mark.parametrize(
    ("timetable", "description"),
    [
        (CronDataIntervalTimetable("30 21 * * 5", "UTC"), "At 21:30, only on Friday"),
        (CronTriggerTimetable("0 0 * * * 30", timezone="UTC"), ""),
        (NullTimetable(), "Never, external triggers only"),
        (
            EventsTimetable([at("2025-02-01"), at("2025-01-01")]),
            "2 events between 2025-01-01T00:00:00+00:00 and 2025-02-01T00:00:00+00:00",
        ),
    ],
)
def test_description(timetable: Timetable, description: str) -> None:
    assert timetable.description == description


def test_a_timetable_answers_in_pendulum_values() -> None:
    timetable = CronDataIntervalTimetable("@daily", "Asia/Seoul")
    interval = timetable.infer_manual_data_interval(run_after=pendulum.datetime(2025, 3, 5))
    assert interval == DataInterval(pendulum.datetime(2025, 3, 3, 15), pendulum.datetime(2025, 3, 4, 15))
    assert interval.start.timezone_name == "UTC"
    assert timetable._get_next(interval.start) == interval.end
    assert timetable._get_prev(interval.end) == interval.start


@pytest.mark.parametrize("argument", ["logical_date", "run_after"])
def test_a_run_id_takes_either_airflows_argument(argument: str) -> None:
    run_id = NullTimetable().generate_run_id(
        run_type=RunType.MANUAL, data_interval=None, **{argument: at("2025-03-05")}
    )
    assert run_id == "manual__2025-03-05T00:00:00+00:00"


class PytzStyleZone(tzinfo):
    zone = "America/Chicago"

    def utcoffset(self, moment: datetime | None) -> timedelta:
        return -timedelta(hours=5, minutes=51)


@pytest.mark.parametrize(
    ("zone", "name"),
    [
        ("asia/seoul", "Asia/Seoul"),
        (UTC, "UTC"),
        (pendulum.UTC, "UTC"),
        (pendulum.timezone("Europe/Berlin"), "Europe/Berlin"),
        (pendulum.fixed_timezone(-12600), "-03:30"),
        (ZoneInfo("America/New_York"), "America/New_York"),
        (timezone(timedelta(hours=9), "JST"), "+09:00"),
        (dateutil.tz.gettz("Asia/Tokyo"), "Asia/Tokyo"),
        (dateutil.tz.tzutc(), "UTC"),
        (dateutil.tz.tzoffset("IST", 19800), "+05:30"),
        (PytzStyleZone(), "America/Chicago"),
    ],
)
def test_timezone_name(zone: tzinfo | str, name: str) -> None:
    assert timezone_name(zone) == name


def test_a_nameless_zone_with_clock_changes_is_refused() -> None:
    with pytest.raises(ScheduleError, match="has no IANA name"):
        timezone_name(dateutil.tz.tzstr("AAA3BBB,M3.2.0,M11.1.0"))

"""A schedule as a DAG file wrote it. Stored as JSON: tags, field names and defaults are a stored format."""

from datetime import datetime, timedelta

from msgspec import Struct

from tradewind.model.calendar_spec import CalendarSchedule


class CalendarDelta(Struct, frozen=True, omit_defaults=True):
    """The arguments of a dateutil relativedelta: plural fields are added, singular ones are set."""

    years: int = 0
    months: int = 0
    days: int | float = 0
    leapdays: int = 0
    hours: int | float = 0
    minutes: int | float = 0
    seconds: int | float = 0
    microseconds: int | float = 0
    year: int | None = None
    month: int | None = None
    day: int | None = None
    # The day, with Monday as 0, and which occurrence of it.
    weekday: tuple[int, int | None] | None = None
    hour: int | None = None
    minute: int | None = None
    second: int | None = None
    microsecond: int | None = None


Duration = timedelta | CalendarDelta


class NoSchedule(Struct, frozen=True, tag="none"):
    pass


class DefaultSchedule(Struct, frozen=True, omit_defaults=True, tag="default"):
    """The file names no schedule. That is daily in Airflow 2, and none in the other dialects."""

    data_intervals: bool | None = None


class OnceSchedule(Struct, frozen=True, tag="once"):
    pass


class ContinuousSchedule(Struct, frozen=True, tag="continuous"):
    pass


class CronSchedule(Struct, frozen=True, omit_defaults=True, tag="cron"):
    """A plain cron string or preset, read in the DAG's zone. What a tick means is up to the dialect."""

    expression: str
    # Where a setting overrules an Airflow dialect: whether each run covers the period between two ticks.
    data_intervals: bool | None = None


class DeltaSchedule(Struct, frozen=True, omit_defaults=True, tag="delta"):
    """A plain timedelta or relativedelta. What a tick means is up to the dialect."""

    delta: Duration
    data_intervals: bool | None = None


class CronIntervalSchedule(Struct, frozen=True, tag="cron_interval"):
    """CronDataIntervalTimetable."""

    expression: str
    timezone: str


class DeltaIntervalSchedule(Struct, frozen=True, tag="delta_interval"):
    """DeltaDataIntervalTimetable."""

    delta: Duration


class CronTriggerSchedule(Struct, frozen=True, omit_defaults=True, tag="cron_trigger"):
    """CronTriggerTimetable, or MultipleCronTriggerTimetable where there are several expressions."""

    expressions: tuple[str, ...]
    timezone: str
    # How far each run's data interval reaches back from its tick.
    interval: Duration = timedelta(0)
    # Whether a new DAG with no start date runs the tick that has just passed, or how old that tick may be.
    run_immediately: bool | timedelta = False


class DeltaTriggerSchedule(Struct, frozen=True, omit_defaults=True, tag="delta_trigger"):
    """DeltaTriggerTimetable."""

    delta: Duration
    interval: Duration = timedelta(0)


class EventsSchedule(Struct, frozen=True, omit_defaults=True, tag="events"):
    """EventsTimetable."""

    # Oldest first.
    events: tuple[datetime, ...]
    # Whether a manual run takes the latest event as its data interval.
    restrict_to_events: bool = False
    description: str | None = None


class CustomSchedule(Struct, frozen=True, omit_defaults=True, tag="custom"):
    """A timetable that the user wrote. Only a worker can tell its dates."""

    summary: str
    description: str = ""
    is_periodic: bool = True
    # Changes when its code or its arguments do.
    revision: str = ""


ScheduleSpec = (
    NoSchedule
    | DefaultSchedule
    | OnceSchedule
    | ContinuousSchedule
    | CronSchedule
    | DeltaSchedule
    | CronIntervalSchedule
    | DeltaIntervalSchedule
    | CronTriggerSchedule
    | DeltaTriggerSchedule
    | EventsSchedule
    | CalendarSchedule
    | CustomSchedule
)


class TimingSpec(Struct, frozen=True, omit_defaults=True):
    """All that decides the dates of a DAG's runs, apart from its dialect."""

    schedule: ScheduleSpec
    # An IANA name, or a fixed offset such as "+09:00".
    timezone: str = "UTC"
    # The earliest and latest logical date, over the DAG and its tasks.
    start_date: datetime | None = None
    end_date: datetime | None = None
    # None where neither the file nor the settings say, which leaves it to the dialect.
    catchup: bool | None = None

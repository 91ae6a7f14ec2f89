"""A schedule as a DAG file wrote it. Stored as JSON: tags, field names and defaults are a stored format."""

from datetime import datetime

from msgspec import Struct


class NoSchedule(Struct, frozen=True, tag="none"):
    pass


class OnceSchedule(Struct, frozen=True, tag="once"):
    pass


ScheduleSpec = NoSchedule | OnceSchedule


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

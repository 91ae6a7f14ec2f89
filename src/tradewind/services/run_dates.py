"""A DAG's own zone, and the `ds` that its runs see."""

from datetime import UTC, datetime, tzinfo

from tradewind.model.schedule_spec import TimingSpec
from tradewind.model.states import Dialect
from tradewind.model.zones import zone_named


def zone_of(timing: TimingSpec) -> tzinfo:
    return zone_named(getattr(timing.schedule, "timezone", None) or timing.timezone)


def ds_of(logical_date: datetime, timing: TimingSpec, dialect: Dialect) -> str:
    return logical_date.astimezone(zone_of(timing) if dialect is Dialect.NATIVE else UTC).date().isoformat()

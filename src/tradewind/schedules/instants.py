"""Instants as this package holds them: plain datetimes in UTC."""

from datetime import UTC, datetime, timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
FIRST_INSTANT = datetime.min.replace(tzinfo=UTC)
LAST_INSTANT = datetime.max.replace(tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
SECOND = timedelta(seconds=1)


def in_utc(moment: datetime) -> datetime:
    """The same instant as a plain datetime, since subclasses such as pendulum's have arithmetic of their own."""
    if type(moment) is datetime and moment.tzinfo is UTC:
        return moment
    offset = moment.utcoffset()
    if offset is None:
        raise ValueError(f"{moment} has no time zone, so it names no instant.")
    try:
        return datetime.combine(datetime.date(moment), datetime.time(moment), UTC).replace(fold=0) - offset
    except OverflowError:
        return FIRST_INSTANT if moment.year == FIRST_INSTANT.year else LAST_INSTANT

import random
from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim, CronSimError

from tradewind.model.errors import ScheduleError
from tradewind.model.schedule_spec import TimingSpec
from tradewind.model.states import Dialect
from tradewind.schedules import crontab
from tradewind.schedules.moves import Moves
from tradewind.schedules.timing import Timing

# The days of changes by an hour, of changes at midnight, and of none.
CHANGES = {
    "Europe/Berlin": ["2027-03-28", "2027-10-31"],
    "America/New_York": ["2027-03-14", "2027-11-07"],
    "Australia/Sydney": ["2027-04-04", "2027-10-03"],
    "America/Santiago": ["2025-04-06", "2025-09-07"],
    "Asia/Kathmandu": ["2028-02-29"],
    "UTC": ["2027-12-31"],
}
MONTHS = ["jan", "FEB", "Mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
WEEKDAYS = ["sun", "MON", "Tue", "wed", "thu", "fri", "sat"]


def timing_of(expression, zone, catchup=False):
    return Timing(TimingSpec(crontab(expression, tz=zone).spec(), zone, catchup=catchup), Dialect.NATIVE)


def runs(expression, zone, start):
    timing, last = timing_of(expression, zone), None
    while run := timing.next_run(last, start):
        yield run.run_after
        last, start = run.interval, run.run_after


def field(chance, least, most, stars, names=()):
    def spelt(number):
        return names[number - least] if number - least < len(names) and chance.random() < 0.3 else str(number)

    def term():
        first, last = sorted(chance.randint(least, most) for _ in "ab")
        step, span = chance.randint(1, 7), f"{spelt(first)}-{spelt(last)}"
        return chance.choice([spelt(first), spelt(last), span, f"{span}/{step}", f"*/{step}", f"{first}/{step}"])

    return "*" if chance.random() < stars else ",".join(term() for _ in range(chance.choice([1, 1, 2, 3])))


def test_times_agree_with_cronsim():
    chance, over_a_change = random.Random(8), 0
    for _ in range(1500):
        zone = chance.choice(list(CHANGES))
        stars = chance.choice([0.3, 0.9])
        expression = " ".join(
            [
                field(chance, 0, 59, 0.03) if chance.random() < 0.3 else str(chance.choice([0, 15, 30, 59])),
                field(chance, 0, chance.choice([3, 23]), 0.2),
                field(chance, 1, 31, stars),
                field(chance, 1, 12, stars + 0.3, MONTHS),
                field(chance, 0, 7, stars, WEEKDAYS),
            ]
        )
        tz = ZoneInfo(zone)
        midnight = datetime.fromisoformat(chance.choice(CHANGES[zone])).replace(tzinfo=tz).astimezone(UTC)
        start = midnight - timedelta(seconds=chance.randrange(2 * 3600, 6 * 3600, 60) + 1)
        try:
            expected = [each.astimezone(UTC) for each in islice(CronSim(expression, start.astimezone(tz)), 25)]
        except CronSimError:
            expected = []
        assert list(islice(runs(expression, zone, start), 25)) == expected, (expression, zone, start)
        over_a_change += len({each.astimezone(tz).utcoffset() for each in expected}) > 1
    assert over_a_change > 400


@pytest.mark.parametrize(
    ("expression", "start", "expected"),
    [
        ("30 2 * * *", "03-27T12:00", ["03-28 03:00+0200", "03-29 02:30+0200"]),
        ("30 2 * * *", "10-30T12:00", ["10-31 02:30+0200", "11-01 02:30+0100"]),
        ("*/60 2 * * *", "10-30T12:00", ["10-31 02:00+0200", "10-31 02:00+0100"]),
        ("*/60 2 * * *", "03-27T12:00", ["03-29 02:00+0200", "03-30 02:00+0200"]),
        ("0 0 */2 * 1", "01-01T12:00", ["01-11 00:00+0100", "01-25 00:00+0100"]),
        ("0 0 1-31/2 * 1", "01-01T12:00", ["01-03 00:00+0100", "01-04 00:00+0100"]),
        ("0 0 * * 7", "01-01T12:00", ["01-03 00:00+0100", "01-10 00:00+0100"]),
        ("0 0 * february Monday", "01-01T12:00", ["02-01 00:00+0100", "02-08 00:00+0100"]),
        ("@weekly", "01-01T12:00", ["01-03 00:00+0100", "01-10 00:00+0100"]),
        ("@hourly", "10-30T23:30", ["10-31 02:00+0200", "10-31 02:00+0100"]),
    ],
)
def test_the_hard_cases(expression, start, expected):
    found = islice(runs(expression, "Europe/Berlin", datetime.fromisoformat(f"2027-{start}Z")), 2)
    assert [f"{each.astimezone(ZoneInfo('Europe/Berlin')):%m-%d %H:%M%z}" for each in found] == expected


def test_a_missed_time_is_not_made_up_for():
    timing, three = timing_of("0 3 * * *", "UTC"), datetime(2027, 1, 1, 3, tzinfo=UTC)
    day, minute = timedelta(days=1), timedelta(minutes=1)
    assert timing.next_run(None, three + minute).run_after == three + day, "cron has just run it"
    planned = timing.next_run(None, three - minute)
    assert timing.run_due(planned, None, three + 4 * minute) == planned
    assert timing.run_due(planned, None, three + 6 * minute) is None
    assert timing.run_due(planned, None, three + day + minute).run_after == three + day
    assert timing.next_run(planned.interval, three + 2 * day + minute).run_after == three + 3 * day
    assert next(timing.runs_due_after(three + 60 * minute, planned, None)).run_after == three + day
    assert timing_of("0 3 * * *", "UTC", catchup=True).run_due(planned, None, three + 9 * day) == planned


def test_a_moved_run_is_explained():
    timing = timing_of("30 2 * * *", "Europe/Berlin")
    run = timing.next_run(None, datetime(2027, 3, 27, 12, tzinfo=UTC))
    [note] = Moves(timing.spec, Dialect.NATIVE).of(run, None)
    assert note == "Daylight saving: the clocks skip 02:30, so it is moved to 03:00."


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("30 2 * * *", "At 02:30 every day"),
        ("*/5 * * * *", "Every 5 minutes"),
        ("0 9 1-7 * */7", "At 09:00, between day 1 and 7 of the month, but only on Sundays"),
        ("0 9 1 * 7", "At 09:00 on day 1 of the month, and also at 09:00 on Sunday"),
        ("0 9 1-31 * 1", "At 09:00 every day"),
    ],
)
def test_words(expression, words):
    assert crontab(expression).description == words


@pytest.mark.parametrize(
    "expression", ["60 * * * *", "0 0 0 * *", "0 0 L * *", "0 0 * * 5#2", "0 0 * * fri-mon", "*/0 * * * *", "@reboot"]
)
def test_what_cron_would_refuse_or_misread_is_refused(expression):
    with pytest.raises(ScheduleError):
        crontab(expression)

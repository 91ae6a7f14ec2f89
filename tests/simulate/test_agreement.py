"""`explain`, `simulate`, a backfill and the live scheduler give the same runs, for any schedule, zone and edit."""

import random
from datetime import datetime, timedelta
from itertools import pairwise

import pytest
from msgspec.structs import replace

from tests.engine.world import World, at, dag, task
from tradewind.config.settings import Settings
from tradewind.model import schedule_spec as specs
from tradewind.model.states import Dialect
from tradewind.schedules import business_day_of_month, business_days, cron, every, month_end
from tradewind.services import explain, installation, schedule
from tradewind.services.lookup import KnownDag
from tradewind.services.simulation.forecast import Order, forecast

# Each with a day on which its clocks change, or some other hard one.
ZONES = {
    "UTC": "2024-02-29",
    "Asia/Seoul": "2024-12-31",
    "America/New_York": "2024-03-10",
    "Europe/Berlin": "2024-10-27",
    "America/Santiago": "2024-09-08",
    "Australia/Lord_Howe": "2024-04-07",
    "Asia/Kathmandu": "2025-01-31",
}
RUNS_PER_EDIT = 6


def random_schedule(chance, zone, start):
    pick = chance.choice
    days = pick(["* * *", "* * *", "* * 1-5", "* * 0", "L * *", "1,15 * *"])
    expression = f"{pick(['0', '30', '10,50'])} {pick(['*', '0', '2', '1-3', '23', '*/6'])} {days}"
    time = pick(["00:00", "02:30", "09:00", "23:30"])
    calendars = [
        month_end(at=time, tz=zone),
        business_days(at=time, tz=zone, holidays=pick(["JP", "NYSE", "DE"])),
        business_day_of_month(pick([1, 3, -1]), at=time, tz=zone, holidays="KR"),
        every(days=pick([1, 3]), at=time, tz=zone),
        cron(expression, tz=zone).rolled(pick(["previous", "next"]), holidays="US"),
        cron(expression, tz=zone).excluding(dates=[ZONES[zone]]) | every(hours=30, tz=zone),
    ]
    return pick(
        [
            specs.CronSchedule(expression),
            specs.CronSchedule(expression),
            specs.DeltaSchedule(pick([timedelta(days=1), timedelta(minutes=chance.randint(30, 5000))])),
            specs.CronIntervalSchedule(expression, zone),
            specs.CronTriggerSchedule((expression,), zone),
            pick(calendars).spec(start),
            pick(calendars).spec(start),
        ]
    )


def dates(run):
    interval = getattr(run, "interval", None)
    start, end = (interval.start, interval.end) if interval else (run.interval_start, run.interval_end)
    return run.run_after, run.logical_date, start, end


class Witnesses:
    """Each way of asking, on the store and the clock of one world."""

    def __init__(self, folder, monkeypatch):
        self.world = world = World(folder)
        self.installation = installation.Installation(Settings({"TRADEWIND_HOME": str(folder)}), print)

        class Clock(datetime):
            @classmethod
            def now(cls, tz=None):
                return world.now

        for module in (explain, installation, schedule):
            monkeypatch.setattr(module, "datetime", Clock)

    def known(self):
        with self.world.store.read() as transaction:
            [(record, spec)] = transaction.dags.with_specs(["d"])
        return KnownDag(record, spec, spec.file_dialect)

    def explained(self, count, after=None):
        runs = explain.explain_dag(self.installation, self.known(), after and after.isoformat(), count).runs
        taken = {run.logical_date for run in self.world.runs() if self.world.now <= (after or self.world.now)}
        # It also lists a tick whose date another run has, in order to say so.
        assert all(run.notes for run in runs if run.planned.logical_date in taken)
        return [dates(run.planned) for run in runs if run.planned.logical_date not in taken]

    def simulated(self, start, end):
        return forecast(self.installation, [self.known()], Order(self.world.now, start, end, 1)).runs


@pytest.fixture
def witnesses(tmp_path, monkeypatch):
    witnesses = Witnesses(tmp_path, monkeypatch)
    yield witnesses
    witnesses.world.store.close()
    witnesses.installation.store.close()


def random_dag(chance, world):
    zone, dialect = chance.choice(list(ZONES)), chance.choice(list(Dialect))
    world.now = at(ZONES[zone]) - timedelta(minutes=chance.randint(0, 4000))
    start = world.now - timedelta(minutes=chance.randint(-1000, 2000))
    timing = specs.TimingSpec(random_schedule(chance, zone, start), zone, start, catchup=chance.random() < 0.5)
    return dag(task("t", is_empty=True), timing=timing, file_dialect=dialect, paused_at_creation=True)


def edited(chance, spec):
    zone = chance.choice([spec.timing.timezone, *ZONES])
    timing = replace(spec.timing, schedule=random_schedule(chance, zone, spec.timing.start_date), timezone=zone)
    return replace(spec, timing=timing)


@pytest.mark.parametrize("seed", range(40))
def test_what_is_foretold_is_what_the_scheduler_makes_through_edits(witnesses, seed):
    chance, world = random.Random(seed), witnesses.world
    spec, made = random_dag(chance, world), 0
    for _ in range(3):
        # Paused, so that the scheduler does not act on the edit before the others are asked.
        world.save(spec)
        explained = witnesses.explained(RUNS_PER_EDIT)
        end = max(explained[-1][0], world.now)
        simulated = witnesses.simulated(None, end)
        middle = world.now + (end - world.now) * chance.random()
        later = witnesses.simulated(middle + timedelta.resolution, end)
        explained_later = witnesses.explained(len(later) + 2, after=middle)

        world.pause(False).wait(seconds=(end - world.now).total_seconds())
        live = world.runs()[made:]
        assert [(run.run_id, *dates(run)) for run in simulated] == [(run.run_id, *dates(run)) for run in live]
        assert explained == list(map(dates, live))[: len(explained)]
        assert list(map(dates, later)) == [dates(run) for run in live if run.run_after > middle]
        assert [run for run in explained_later if run[0] <= end] == list(map(dates, later))

        world.pause()
        spec, made = edited(chance, spec), made + len(live)

    with world.store.read() as transaction:
        assert transaction.runs.passed_ticks("d") == []
    for earlier, later in pairwise(world.runs()):
        assert earlier.interval_end <= later.interval_start
        covers_periods = all(run.interval_start < run.interval_end for run in (earlier, later))
        if spec.timing.catchup and covers_periods:
            assert earlier.interval_end == later.interval_start


@pytest.mark.parametrize("seed", range(100, 130))
def test_a_backfill_and_a_past_range_give_the_runs_that_the_scheduler_made(witnesses, seed):
    world = witnesses.world
    spec = random_dag(random.Random(seed), world)
    world.save(spec, replace(spec, dag_id="copy"))
    end = max(witnesses.explained(RUNS_PER_EDIT)[-1][0], world.now)
    world.pause(False).wait(seconds=(end - world.now).total_seconds() + 1).pause()
    live = world.runs()
    assert len(live) >= RUNS_PER_EDIT

    world.backfill(live[0].logical_date.isoformat(), live[-1].logical_date.isoformat(), "copy")
    assert list(map(dates, world.runs("copy"))) == list(map(dates, live))
    assert list(map(dates, witnesses.simulated(live[2].run_after, end))) == list(map(dates, live[2:]))
    explained = witnesses.explained(len(live) - 2, after=live[1].run_after)
    assert explained == list(map(dates, live[2:]))

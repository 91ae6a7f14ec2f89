"""When a schedule will run, and what each run covers. The dates come from the scheduler's own `Timing` and cursor."""

import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from tradewind.engine.dialects import GUESS
from tradewind.model.errors import ScheduleError, UsageError
from tradewind.model.schedule_spec import ContinuousSchedule, CronSchedule, TimingSpec
from tradewind.model.states import Dialect
from tradewind.model.timing import Interval, PlannedRun
from tradewind.model.zones import zone_named
from tradewind.schedules.calendars.arguments import day_of
from tradewind.schedules.calendars.building import cron
from tradewind.schedules.cron_syntax import tidy_cron
from tradewind.schedules.dialects import resolved_schedule
from tradewind.schedules.instants import MICROSECOND
from tradewind.schedules.moves import Moves
from tradewind.schedules.plain_words import schedule_in_words
from tradewind.schedules.timing import Timing
from tradewind.schedules.validity import check_cron_fires
from tradewind.services import explain_notes as notes
from tradewind.services.dates import parse_instant
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag
from tradewind.services.schedule import coming_runs, cursor_of
from tradewind.services.simulation.outlook import runs_ahead
from tradewind.services.timetables import runs_after

_CUSTOM_RUNS_PER_QUESTION = 2_000
_MOST_CUSTOM_RUNS = 100_000


class ExplainedRun(NamedTuple):
    planned: PlannedRun
    ds: str
    notes: list[str]


class Explanation(NamedTuple):
    # Labels and what they say, beginning with the schedule in words.
    facts: dict[str, str]
    zone: tzinfo
    runs: list[ExplainedRun]
    notes: list[str]


def is_expression(name: str) -> bool:
    """Whether it is a cron string or a preset. No DAG id has any of these characters."""
    return any(character in name for character in " \t@*")


def explain_expression(
    expression: str, timezone: str, dialect: Dialect | None, after: str | None, count: int
) -> Explanation:
    cron(expression)
    expression, now = tidy_cron(expression), datetime.now(UTC)
    check_cron_fires(expression, now)
    spec = TimingSpec(CronSchedule(expression), str(zone_named(timezone)), catchup=False)
    timing = Timing(spec, dialect or Dialect.NATIVE)
    start = now if after is None else _instant(after, spec.timezone)
    runs = list(islice(timing.runs_due_after(start, timing.next_run(None, start), None), count))
    moves = Moves(spec, timing.dialect)
    facts = {
        "Schedule": f"{schedule_in_words(spec.schedule)} ({expression})",
        "Zone": spec.timezone,
        "Dates": notes.dates_in_words(spec, timing.dialect),
    }
    remarks = [] if dialect else ["An Airflow file dates these runs in its own way. Add --dialect 2 or 3 to see how."]
    remarks += notes.on_ds(timing, moves.zone, runs) + notes.on_the_end(timing, runs, count, moves.zone)
    return Explanation(facts, moves.zone, _explained(timing, moves, runs), remarks)


def explain_dag(installation: Installation, dag: KnownDag, after: str | None, count: int) -> Explanation:
    """Without `after`, the runs that the scheduler makes next. With it, the schedule's runs from that instant on."""
    now, timing, spec = datetime.now(UTC), dag.timing, dag.spec.timing
    moves, last = Moves(spec, dag.dialect or GUESS), cursor_of(installation, dag.record)
    zone, schedule = moves.zone, resolved_schedule(spec, timing.dialect)
    if isinstance(schedule, ContinuousSchedule):
        # When the others start depends on how long each takes.
        count = 1
    if after is None:
        runs = list(filter(None, coming_runs(installation, dag, count)))
    else:
        runs = _runs_from(installation, dag, last, _instant(after, str(zone)), count, now)
    explained = _explained(timing, moves, runs)
    remarks = notes.on_first_run(timing, runs, now, zone) + notes.on_ds(timing, zone, runs)
    if after is None and runs:
        remarks += notes.on_left_out(dag, last, runs[0], now, zone) + notes.on_due(dag, runs, now)
    with installation.store.read() as transaction:
        remarks += notes.on_passed_ticks(transaction, dag, now, zone)
        for run in explained:
            run.notes.extend(notes.on_taken_date(transaction, dag, run.planned, now, zone))
    remarks += notes.on_listed_holidays(schedule, runs) + notes.on_the_end(timing, runs, count, zone)
    remarks += notes.on_standing(dag)
    words = schedule_in_words(schedule, dag.spec.asset_condition)
    return Explanation(notes.facts_of(dag, words, zone), zone, explained, remarks)


def _instant(text: str, zone: str) -> datetime:
    if day := re.match(r"\d{4}-\d\d?-\d\d?", text):
        try:
            day_of(day[0])
        except ScheduleError as error:
            # It names the nearest day that exists.
            raise UsageError(str(error)) from None
    return parse_instant(text, zone)


def _runs_from(
    installation: Installation, dag: KnownDag, last: Interval | None, start: datetime, count: int, now: datetime
) -> list[PlannedRun]:
    timing = dag.timing
    if timing.is_custom:
        return _custom_runs_from(installation, dag, last if last and last.end <= start else None, start, count, now)
    placed = dag._replace(record=replace(dag.record, cursor=last))
    return list(islice(runs_ahead(placed, now, start + MICROSECOND), count))


def _custom_runs_from(
    installation: Installation, dag: KnownDag, last: Interval | None, start: datetime, count: int, now: datetime
) -> list[PlannedRun]:
    """A timetable can only be asked for one run after another."""
    wanted: list[PlannedRun] = []
    passed, asked = 0, count
    while passed < _MOST_CUSTOM_RUNS:
        runs = runs_after(installation, dag, last, asked, now)
        wanted += [run for run in runs if run.run_after > start]
        if len(wanted) >= count or len(runs) < asked:
            return wanted[:count]
        last, passed = runs[-1].interval, passed + len(runs)
        asked = count - len(wanted) if wanted else min(16 * asked, _CUSTOM_RUNS_PER_QUESTION)
    raise ScheduleError(f"The timetable has more than {_MOST_CUSTOM_RUNS:,} runs before that. Give an earlier --after.")


def _explained(timing: Timing, moves: Moves, runs: list[PlannedRun]) -> list[ExplainedRun]:
    previous = None
    if runs and not timing.is_custom:
        with suppress(ScheduleError):
            previous = timing.tick_before(runs[0].run_after)
    explained = []
    for run in runs:
        explained.append(ExplainedRun(run, timing.ds(run.logical_date), moves.of(run, previous)))
        previous = run.run_after
    return explained

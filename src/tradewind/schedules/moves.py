"""What a clock change, a weekend or a holiday did to a run, in words."""

from datetime import UTC, datetime, timedelta, tzinfo

from msgspec.structs import replace

from tradewind.model.calendar_spec import CalendarSchedule, Crontab, EveryDays, EverySeconds
from tradewind.model.schedule_spec import CronIntervalSchedule, CronSchedule, CronTriggerSchedule, TimingSpec
from tradewind.model.states import Dialect
from tradewind.model.timing import PlannedRun
from tradewind.model.zones import zone_named
from tradewind.schedules.calendars.holiday_data import UncoveredYear
from tradewind.schedules.calendars.months import DAY, days_from
from tradewind.schedules.calendars.rule_ticks import RuleTicks
from tradewind.schedules.cron_ticks import CronTicks
from tradewind.schedules.dialects import resolved_schedule
from tradewind.schedules.instants import MICROSECOND
from tradewind.schedules.phrases import listed, span_in_words
from tradewind.schedules.ticks import MergedTicks, Ticks

_MOST_DAYS_NAMED = 6
# More than any clock has jumped.
_REACH = timedelta(hours=25)


class Moves:
    def __init__(self, spec: TimingSpec, dialect: Dialect) -> None:
        schedule = resolved_schedule(spec, dialect)
        has_zone = isinstance(schedule, CronIntervalSchedule | CronTriggerSchedule)
        # The zone by whose clocks the schedule goes.
        self.zone = zone_named(getattr(schedule, "timezone") if has_zone else spec.timezone)  # noqa: B009
        self._rules: list[RuleTicks] = []
        # For each part that goes by a wall clock: that clock, and its ticks if the clock never changed.
        self.wall_clocks: list[tuple[tzinfo, Ticks]] = []
        match schedule:
            case CronSchedule(expression) | CronIntervalSchedule(expression):
                self.wall_clocks = [(self.zone, CronTicks(expression, UTC))]
            case CronTriggerSchedule(expressions):
                self.wall_clocks = [(self.zone, MergedTicks([CronTicks(each, UTC) for each in expressions]))]
            case CalendarSchedule(rules):
                self._rules = [RuleTicks(rule, spec.timezone) for rule in rules]
                by_clock = (each for each in self._rules if not isinstance(each.rule.pattern, EverySeconds))
                self.wall_clocks = [(each.zone, _on_a_steady_clock(each)) for each in by_clock]

    def of(self, run: PlannedRun, previous_tick: datetime | None) -> list[str]:
        tick = run.run_after
        notes = [note for rule in self._rules if (day := rule.day_of(tick)) for note in rule.days.moves_to(day)]
        if previous_tick:
            notes += self._losses(previous_tick, tick)
        at_change = [note for zone, ticks in self.wall_clocks if (note := _at_clock_change(tick, zone, ticks))]
        if not at_change and previous_tick:
            notes += self._across_clock_change(previous_tick, tick)
        return list(dict.fromkeys(notes + at_change))

    def _losses(self, previous_tick: datetime, tick: datetime) -> list[str]:
        lost = []
        for rule in self._rules:
            first, last = (each.astimezone(rule.zone).date() for each in (previous_tick, tick))
            try:
                lost += [loss for day in days_from(first + DAY, last - DAY) if (loss := rule.days.loss_on(day))]
            except UncoveredYear:
                # Only the days before the very first tick can lie there, and no run was lost on them.
                continue
        lost = list(dict.fromkeys(lost))
        if len(lost) > _MOST_DAYS_NAMED:
            lost[_MOST_DAYS_NAMED - 1 :] = [f"{len(lost) - _MOST_DAYS_NAMED + 1} more days"]
        return [f"Before it, no run on {listed(lost)}."] if lost else []

    def _across_clock_change(self, previous_tick: datetime, tick: datetime) -> list[str]:
        jump = _offset(tick, self.zone) - _offset(previous_tick, self.zone)
        if not jump:
            return []
        by_clock = any(_is_tick(ticks, tick + _offset(tick, zone)) for zone, ticks in self.wall_clocks)
        effect = "the local time holds and the time in UTC moves" if by_clock else "the local time moves with them"
        way = "forward" if jump > timedelta(0) else "back"
        return [f"Daylight saving: the clocks have gone {way} {span_in_words(abs(jump))}, so {effect}."]


def _on_a_steady_clock(ticks: RuleTicks) -> RuleTicks:
    rule, pattern = ticks.rule, ticks.rule.pattern
    if isinstance(pattern, EveryDays) and pattern.counted_from and pattern.counted_from.tzinfo:
        pattern = replace(pattern, counted_from=pattern.counted_from.astimezone(ticks.zone).replace(tzinfo=None))
    return RuleTicks(replace(rule, pattern=pattern, timezone="UTC"), "UTC")


def _at_clock_change(tick: datetime, zone: tzinfo, steady: Ticks) -> str | None:
    local, offset = tick.astimezone(zone), _offset(tick, zone)
    if local.replace(fold=1 - local.fold).utcoffset() != offset and _is_tick(steady, tick + offset):
        which = "second" if local.fold else "first"
        return f"Daylight saving: the clocks go back, so {local:%H:%M} comes twice. This is the {which}."
    old = _offset(tick - _REACH, zone)
    has_just_jumped = old < offset and _offset(tick - (offset - old), zone) == old
    skipped = tick + old
    is_crontab = isinstance(steady, RuleTicks) and isinstance(steady.rule.pattern, Crontab)
    if is_crontab and _offset(tick - MICROSECOND, zone) == old:
        # Cron moves each skipped time to the instant of the change.
        skipped = min(steady.at_or_after(skipped) or skipped, tick + offset)
    if has_just_jumped and _is_tick(steady, skipped) and not _is_tick(steady, tick + offset):
        return f"Daylight saving: the clocks skip {skipped:%H:%M}, so it is moved to {local:%H:%M}."
    return None


def _is_tick(ticks: Ticks, instant: datetime) -> bool:
    if isinstance(ticks, RuleTicks):
        return ticks.day_of(instant) is not None
    return ticks.at_or_after(instant) == instant


def _offset(instant: datetime, zone: tzinfo) -> timedelta:
    return instant.astimezone(zone).utcoffset() or timedelta(0)

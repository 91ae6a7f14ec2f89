"""What the backfill commands say, show and ask about a plan, and how they carry it out."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from tradewind.cli import progress
from tradewind.cli.output import Format, confirm, name_of, say, show, stamp
from tradewind.model.backfills import BackfillOrder, Reprocess
from tradewind.model.errors import ScheduleError, UsageError
from tradewind.model.states import RunState
from tradewind.model.words import counted, listed, span

if TYPE_CHECKING:
    from tradewind.services.backfill_plans import DatePreview, Plan
    from tradewind.services.installation import Installation
    from tradewind.services.lookup import KnownDag


class Range(NamedTuple):
    """As it was typed."""

    first: str | None
    last: str | None
    days: str | None

    def check(self, flags: str) -> "Range":
        from tradewind.services.backfill_ranges import parse_days

        if (self.days is None) == (not (self.first or self.last)):
            raise UsageError(f"Give the range with {flags}, or else with --days.")
        if self.days is not None:
            parse_days(self.days)
        return Range(self.first or self.last, self.last or self.first, self.days)

    def order(self, installation: "Installation", dag: "KnownDag", *, on_own_ticks: bool) -> BackfillOrder:
        from tradewind.services.backfill_ranges import bounds_of, on_own_tick, parse_days
        from tradewind.services.dates import parse_instant

        if self.days is not None:
            start, end = bounds_of(parse_days(self.days), dag)
        else:
            start, end = (parse_instant(each or "", installation.settings.default_timezone) for each in self[:2])
        if self.days is not None or on_own_ticks:
            aligned = on_own_tick(installation, dag, start)
            if start <= end < aligned:
                raise ScheduleError(f"{dag.dag_id} has no run dated in that range. The next is dated {stamp(aligned)}.")
            start = aligned
        return BackfillOrder(start=start, end=end)


def through_downstream(
    installation: "Installation", plan: "Plan", carry_out: Callable[["Plan"], bool | None], *, is_rehearsal: bool
) -> bool:
    """`carry_out` says whether a plan went well, or gives None where the user declined it."""
    from tradewind.services.downstream import Chain

    chain = Chain(installation, plan)
    left = chain.dag_ids[1:]
    say(f"After it, in this order: {', '.join(left)}." if left else f"No DAG depends on {plan.dag.dag_id}.")
    steps = chain.steps(is_rehearsal=is_rehearsal)
    outcome = carry_out(chain.first)
    while outcome and (step := next(steps, None)):
        left.remove(step.dag_id)
        what = f"Backfill of {counted(len(step.plan.dates), 'run')}." if step.plan else step.note
        say(f"\n{step.dag_id} depends on {step.how}. {what}")
        outcome = carry_out(step.plan) if step.plan else True
    if left:
        say(f"Not begun: {listed(left)}.")
    return outcome is not False


def announce(installation: "Installation", plan: "Plan", typed: Range) -> None:
    from tradewind.model.zones import zone_named
    from tradewind.services.dates import has_zone

    own_zone = plan.dag.spec.timing.timezone
    zone = own_zone if typed.days else installation.settings.default_timezone
    start, end = (moment.astimezone(zone_named(zone)) for moment in (plan.order.start, plan.order.end))
    dates = f"for the days {typed.days} in {zone}" if typed.days else f"from {stamp(start)} to {stamp(end)}"
    say(f"Backfill of {plan.dag.dag_id} {dates}: {counted(len(plan.dates), 'run')}.")
    if typed.first and typed.last and not (has_zone(typed.first) and has_zone(typed.last)):
        aside = "" if own_zone == zone else f", not as the DAG's own zone, {own_zone}"
        say(f"The dates were read as {zone}{aside}. For another, add an offset: {start:%Y-%m-%d}T00:00+09:00.")
        if aside:
            say(f"For whole days in the DAG's zone, use --days {start:%Y-%m-%d}..{end:%Y-%m-%d}.")
    latest = max(plan.dates, key=lambda planned: planned.logical_date)
    if latest.interval.end > plan.made_at:
        say(
            f"The run dated {stamp(latest.logical_date)} covers a period that lasts until "
            f"{stamp(latest.interval.end)}. The scheduler will not run it again then."
        )


def show_dates(installation: "Installation", plan: "Plan") -> bool:
    from tradewind.services import backfill_plans

    previews = backfill_plans.preview(installation, plan)
    rows = (
        {
            "logical_date": stamp(each.planned.logical_date),
            "data_interval_end": stamp(each.planned.interval.end),
            "existing_run": each.existing.state if each.existing else "",
            "action": each.effect,
        }
        for each in previews
    )
    show(rows, Format.TABLE)
    new, kept = sum(each.existing is None for each in previews), sum(each.is_kept for each in previews)
    count = len(previews) - kept
    say(f"{counted(new, 'run')} to create, {count - new:,} to run again and {kept:,} to keep.")
    if count and (estimate := backfill_plans.estimate(installation, plan, count)):
        say(
            f"Estimated time: about {span(estimate.seconds)}, at {estimate.at_a_time:,} at a time and "
            f"{span(estimate.seconds_per_run)} each (the median of {counted(estimate.samples, 'earlier run')})."
        )
    elif count:
        say(f"There is no estimate of the time, as no run of {plan.dag.dag_id} has succeeded yet.")
    return True


def rehearse(installation: "Installation", plan: "Plan") -> bool:
    from tradewind.model.runs import NOT_MAPPED, Result
    from tradewind.model.states import RunType
    from tradewind.services.trials import Trial, Trials, imagined_run, known_length

    show_dates(installation, plan)
    first, chosen = plan.dates[0], plan.order.task_ids
    run = replace(
        imagined_run(installation, plan.dag, first.logical_date, RunType.BACKFILL, first.interval),
        conf=plan.order.conf or {},
    )
    all_render = True
    with Trials(installation, plan.dag) as trials:
        for task in plan.dag.spec.tasks:
            if task.is_empty or (chosen is not None and task.task_id not in chosen):
                continue
            if task.expansion and not known_length(task):
                print(f"\nTask {task.task_id} is not rendered: it is mapped over a list that is empty or not made yet.")
                continue
            name, index = (f"{task.task_id}[0]", 0) if task.expansion else (task.task_id, NOT_MAPPED)
            print(f"\nTask {name}, rendered for {stamp(first.logical_date)}:", flush=True)
            all_render &= trials.run(run, task.task_id, index, Trial(render_only=True)).result is Result.SUCCESS
    say("This was a dry run: nothing was run or recorded.")
    return all_render


def carry_out(installation: "Installation", plan: "Plan", *, yes: bool) -> bool | None:
    """Says whether it went well. None where the user declined."""
    from tradewind.services import backfills

    if not may_begin(installation, plan, yes=yes):
        return None
    ended = progress.follow_with_progress(installation, backfills.begin(installation, plan))
    return progress.report(installation, plan, ended)


def may_begin(installation: "Installation", plan: "Plan", *, yes: bool) -> bool:
    """Say what becomes of the work that was done before, and ask before any of it is repeated."""
    from tradewind.services import backfill_plans, backfills

    if twin := backfills.unfinished_twin(installation, plan):
        say(
            f"Resuming after {twin.finished_runs:,} of {counted(twin.total_runs, 'run')}. "
            f"To start over instead, run `tradewind backfill cancel {twin.id}` first."
        )
        return True
    previews = backfill_plans.preview(installation, plan)
    if kept := [each.existing for each in previews if each.existing and each.is_kept]:
        failed = sum(run.state is RunState.FAILED for run in kept)
        say(f"Passing over {counted(len(kept), 'existing run')}{f', of which {failed:,} failed' if failed else ''}.")
    if yes or (_agrees_to_repeat_airflow(installation, plan) and _agrees_to_clear(plan, previews)):
        return True
    say("Nothing was changed.")
    return False


def _agrees_to_repeat_airflow(installation: "Installation", plan: "Plan") -> bool:
    from tradewind.services import backfill_plans

    dates = backfill_plans.dates_that_airflow_ran(installation, plan)
    if dates is None:
        say(f"Airflow may already have run {plan.dag.dag_id} for these dates, and its history cannot be read.")
    elif dates:
        say(f"Airflow has already run {len(dates):,} of these dates, from {stamp(dates[0])} to {stamp(dates[-1])}.")
    return dates == [] or confirm("Run them all the same?")


def _agrees_to_clear(plan: "Plan", previews: list["DatePreview"]) -> bool:
    to_clear = [instance for each in previews for instance in each.to_clear]
    if plan.order.reprocess is not Reprocess.ALL_TASKS or not to_clear:
        return True
    show(({"run_id": each.run_id, "task_id": name_of(each), "state": each.state} for each in to_clear), Format.TABLE)
    return confirm(f"Clear {counted(len(to_clear), 'task instance')} and run them again?")

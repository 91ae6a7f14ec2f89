"""Shows a backfill as it goes, and how it ended."""

import sys
from typing import TYPE_CHECKING

from typer import Exit

from tradewind.cli.output import INTERRUPTED, name_of, say
from tradewind.model.backfills import Backfill, BackfillState, Reprocess
from tradewind.model.states import TaskState
from tradewind.model.words import counted

if TYPE_CHECKING:
    from tradewind.services.backfill_plans import Plan
    from tradewind.services.installation import Installation

_MOST_FAILURES_SHOWN = 50


def follow_with_progress(installation: "Installation", backfill: Backfill) -> Backfill:
    from tradewind.services import backfills

    if not sys.stderr.isatty():
        return backfills.follow(installation, backfill, _ProgressLines(backfill).show)
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    name, failed = TextColumn(backfill.dag_id, markup=False), TextColumn("runs{task.description}")
    columns = (name, BarColumn(), MofNCompleteColumn(), failed, TimeElapsedColumn())
    # Refreshed by us: Rich's own thread would take turns from the scheduler's loop.
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False) as bar:
        line = bar.add_task("", total=backfill.total_runs, completed=backfill.finished_runs)

        def show(now: Backfill) -> None:
            note = f", {now.failed_runs} failed" if now.failed_runs else ""
            bar.update(line, completed=now.finished_runs, description=note, refresh=True)

        return backfills.follow(installation, backfill, show)


class _ProgressLines:
    """For a log file: a line for each tenth."""

    def __init__(self, backfill: Backfill) -> None:
        self._tenths = self._tenths_of(backfill)

    @staticmethod
    def _tenths_of(backfill: Backfill) -> int:
        return 10 * backfill.finished_runs // backfill.total_runs

    def show(self, backfill: Backfill) -> None:
        if self._tenths < self._tenths_of(backfill) < 10:
            self._tenths = self._tenths_of(backfill)
            say(f"{backfill.finished_runs:,} of {counted(backfill.total_runs, 'run')} finished.")


def report(installation: "Installation", plan: "Plan", backfill: Backfill) -> bool:
    """Say how it ended, and whether that was well. An interrupted one ends the command."""
    from tradewind.services.backfill_plans import WHOLE_RUNS

    name = backfill.dag_id
    progress = f"{backfill.finished_runs:,} of {counted(backfill.total_runs, 'run')}"
    if backfill.state is BackfillState.SUCCESS:
        say(f"The backfill of {name} succeeded: {progress} finished.")
        return True
    if backfill.state is BackfillState.PAUSED:
        say(
            f"Paused after {progress}. Tasks that are running will finish. Repeat the command to resume, "
            f"or run `tradewind backfill resume {backfill.id}`."
        )
        raise Exit(INTERRUPTED)
    show_failures(installation, plan)
    if backfill.state is BackfillState.CANCELLED:
        say(f"The backfill of {name} was cancelled after {progress}.")
        return False
    left = backfill.total_runs - backfill.finished_runs
    rest = f" and {left:,} not begun (see --continue-on-failures)" if left > 0 else ""
    say(f"The backfill of {name} failed: {counted(backfill.failed_runs, 'run')} failed{rest}.")
    is_by_run = plan.order.reprocess in WHOLE_RUNS
    flag = "--reprocess-behavior failed" if is_by_run else "--rerun-failed-tasks"
    repeats_failures = plan.order.reprocess in (Reprocess.MISSING, Reprocess.FAILED_TASKS)
    say("To try again, repeat the command." if repeats_failures else f"To try again, add {flag}.")
    return False


def show_failures(installation: "Installation", plan: "Plan") -> None:
    from tradewind.services import backfills, run_logs

    failures = backfills.failures(installation, plan)
    for run, instance in failures[:_MOST_FAILURES_SHOWN]:
        state = instance.state or "not started, as it depends on an earlier run that did not succeed"
        say(f"{run.run_id}  {name_of(instance)}  {state}  {instance.reason or ''}".rstrip())
        if instance.label:
            say(f"  input: {instance.label}")
        if instance.state is TaskState.FAILED and instance.try_number:
            say(f"  log: {run_logs.log_of(installation, instance)}")
    if len(failures) > _MOST_FAILURES_SHOWN:
        say(f"... and {len(failures) - _MOST_FAILURES_SHOWN:,} more.")

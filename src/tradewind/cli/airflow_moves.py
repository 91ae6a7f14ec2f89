"""`import-airflow` and `hand-back`."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from typer import Argument, Option

from tradewind.cli import common
from tradewind.cli.common import Output, Verbose
from tradewind.cli.output import Format, as_plain_text, say, show, stamp
from tradewind.model.words import counted, listed

if TYPE_CHECKING:
    from tradewind.migrate.airflow.report import Report
    from tradewind.services.installation import Installation

_DagIds = Annotated[list[str] | None, Argument(metavar="[DAG_ID]...", help="Only these DAGs.", show_default=False)]


def import_airflow(
    dag_ids: _DagIds = None,
    switch: Annotated[bool, Option("--switch", help="Take the DAGs over, and run them here from now on.")] = False,
    dry_run: Annotated[bool, Option("-n", "--dry-run", help="Say what would be done, and bring nothing.")] = False,
    airflow_home: Annotated[
        str | None, Option(metavar="FOLDER", help="Where airflow.cfg is. AIRFLOW_HOME unless given.")
    ] = None,
    database_url: Annotated[
        str | None, Option(metavar="URL", help="Airflow's database. Its sql_alchemy_conn unless given.")
    ] = None,
    fernet_key_file: Annotated[
        str | None, Option(metavar="FILE", help="Holds Airflow's Fernet keys. Its fernet_key unless given.")
    ] = None,
    logs_folder: Annotated[
        str | None, Option(metavar="FOLDER", help="Airflow's logs. Its base_log_folder unless given.")
    ] = None,
    no_logs: Annotated[bool, Option("--no-logs", help="Leave the logs. A later import can bring them.")] = False,
    output: Output = Format.TABLE,
    verbose: Verbose = False,
) -> None:
    """Bring over Airflow's history, secrets, pools and users. Airflow is only read, and its DAGs stay paused here."""
    from tradewind.migrate.airflow import importing
    from tradewind.migrate.airflow.origin import Origin, Places

    origin = Origin(Places(airflow_home, database_url, fernet_key_file, logs_folder), os.environ)
    order = importing.Order(dag_ids or [], switch=switch, dry_run=dry_run, logs=not no_logs)
    with _installation(verbose, dry_run=dry_run) as installation:
        with ExitStack() as stack:
            report = importing.import_airflow(installation, origin, order, _Progress(stack))
        _show(report, output)
        if any(dag.switched and not dag.paused for dag in report.dags):
            if not dry_run:
                common.say_if_no_scheduler(installation)
        elif not switch:
            say("The DAGs stay paused here. To take them over, pause them in Airflow or stop it, and add --switch.")
    if dry_run:
        say("This was a dry run, and nothing was brought.")


@contextmanager
def _installation(verbose: bool, *, dry_run: bool) -> Iterator["Installation"]:
    from tradewind.config.settings import Settings
    from tradewind.services.checkouts import borrowed_installation

    if dry_run and not Settings(os.environ).database_url:
        with borrowed_installation(say) as installation:
            yield installation
    else:
        yield common.open_installation(verbose)


class _Progress:
    """A bar on a terminal, and for a log file a line for each tenth of a long import."""

    _WORTH_LINES = 1000

    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._total, self._done = stack, 0, 0
        self._bar: Any = None

    def begin(self, runs: int) -> None:
        self._total = runs
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

            columns = ("Importing", BarColumn(), MofNCompleteColumn(), "runs", TimeRemainingColumn())
            self._bar = self._stack.enter_context(Progress(*columns, console=Console(stderr=True)))
            self._line = self._bar.add_task("", total=runs)

    def advance(self, runs: int) -> None:
        before, self._done = self._done, self._done + runs
        if self._bar:
            self._bar.update(self._line, completed=self._done)
        elif self._total >= self._WORTH_LINES and 10 * before // self._total < 10 * self._done // self._total:
            say(f"{self._done:,} of {counted(self._total, 'run')}.")


def _show(report: "Report", output: Format) -> None:
    if output is Format.JSON:
        print(msgspec.json.encode(report).decode())
    elif output is Format.YAML:
        print(msgspec.yaml.encode(msgspec.json.decode(msgspec.json.encode(report))).decode(), end="")
    else:
        _show_tables(report, output)
    for name, value in report.settings.items():
        say(f"{'Would save' if report.dry_run else 'Saved'} {name} = {value} in tradewind.cfg.")
    for cut in report.cuts:
        say(f"Cut: {cut}")
    for warning in report.warnings:
        say(f"Warning: {warning}")


def _show_tables(report: "Report", output: Format) -> None:
    print(as_plain_text(f"Airflow {report.airflow_version} in {report.source}"))
    dags = [
        {
            "dag_id": dag.dag_id,
            "runs": f"{dag.runs:,}",
            "in Airflow": "paused" if dag.paused_in_airflow else "unpaused",
            "here": ("switched, paused" if dag.paused else "switched")
            if dag.switched
            else ("paused" if dag.has_file else "history only"),
            "next logical date": stamp(dag.next_logical_date),
        }
        for dag in report.dags
    ]
    verb = "to bring" if report.dry_run else "brought"
    counts = [
        {"what": what, verb: f"{report.brought[what]:,}", "here already": f"{report.unchanged[what]:,}"}
        for what in {**report.brought, **report.unchanged}
    ]
    left = [
        {"left": each.what, "count": f"{each.count:,}", "why": each.why, "such as": ", ".join(each.names[:2])}
        for each in report.left
    ]
    for rows in filter(None, (dags, counts, left)):
        print()
        show(rows, output)


def hand_back(
    dag_ids: _DagIds = None,
    script: Annotated[Path, Option(metavar="FILE", help="The script to write.")] = Path("hand_back_to_airflow.py"),
    verbose: Verbose = False,
) -> None:
    """Give DAGs back to Airflow: pause them here, and write a script that tells Airflow of their runs."""
    import shlex

    from tradewind.migrate.airflow import hand_back

    done = hand_back.hand_back(common.open_installation(verbose), dag_ids or [], script)
    for warning in done.warnings:
        say(f"Warning: {warning}")
    of = f" of {listed(sorted(done.runs))}" if done.runs else ""
    say(f"Wrote {counted(done.runs.total(), 'run')}{of} to {script}. In Airflow's environment, run:")
    print(f"python {shlex.quote(str(script.absolute()))} &&\nairflow dags reserialize", end="")
    print("".join(f" &&\nairflow dags unpause {shlex.quote(dag_id)}" for dag_id in done.active), flush=True)
    if done.resting:
        say(
            f"Paused or drained here, and so left paused there: {' '.join(done.resting)}\n"
            "`airflow dags unpause DAG_ID` starts each."
        )

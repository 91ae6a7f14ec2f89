"""`import-crontab`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from tradewind.cli import common
from tradewind.cli.common import Output, Verbose
from tradewind.cli.output import Format, say, show, stamp
from tradewind.model.words import counted

if TYPE_CHECKING:
    from tradewind.migrate.crontab.importing import Result


def import_crontab(
    file: Annotated[
        str | None,
        Argument(help="A crontab, a folder such as /etc/cron.d, or - for standard input. Default: `crontab -l`."),
    ] = None,
    system: Annotated[
        bool | None,
        Option("--system/--no-system", help="Whether each job names its user. Default: by the file's place and lines."),
    ] = None,
    timezone: Annotated[
        str | None, Option("--timezone", "--tz", metavar="ZONE", help="The zone of its times. Default: this machine's.")
    ] = None,
    dry_run: Annotated[bool, Option("-n", "--dry-run", help="Show what would be imported; write nothing.")] = False,
    output: Output = Format.TABLE,
    verbose: Verbose = False,
) -> None:
    """Write a paused DAG for each job of a crontab. The crontab is not changed."""
    from tradewind.migrate.crontab.importing import CrontabImport
    from tradewind.migrate.crontab.sources import sources_at

    sources = sources_at(file, say)
    installation = common.open_installation(verbose)
    importing = CrontabImport(installation, zone=timezone, is_system=system, dry_run=dry_run)
    results = [result for source in sources for result in importing.take(source)]
    is_for_people = output in (Format.TABLE, Format.PLAIN)
    show((_row(each, len(sources) > 1, is_for_people) for each in results), output)
    _say_notes(results, len(sources) > 1)
    counts = Counter(each.status for each in results)
    if counts["imported"] or counts["would import"]:
        for path in (path for source in sources for path in importing.files_without_a_line(source)):
            say(f"The line of {path} is gone from the crontab. If it was edited, remove that file, or both will run.")
    if dry_run:
        say("Nothing was changed.")
    elif counts["imported"]:
        say(f"Wrote {counted(counts['imported'], 'paused DAG')} to {installation.settings.dags_folder}.")
        say("To move a job, remove its line from the crontab, and then run `tradewind dags unpause DAG_ID`.")
        say("While it is in both, it runs twice.")
    else:
        say("There was nothing new to import.")
    if counts["failed"]:
        say(f"{counted(counts['failed'], 'line')} could not be converted.")
        raise Exit(1)


def _row(result: "Result", names_source: bool, is_for_people: bool) -> dict[str, object]:
    row: dict[str, object] = {"source": result.source} if names_source or not is_for_people else {}
    row |= {"line": result.line, "status": result.status, "dag_id": result.dag_id, "schedule": result.times}
    row["next_run"] = stamp(result.next_run)
    return row if is_for_people else row | {"file": result.file, "notes": result.notes}


def _say_notes(results: "list[Result]", names_source: bool) -> None:
    lines_of: dict[tuple[str, str], list[str]] = {}
    for result in results:
        for note in result.notes:
            lines_of.setdefault((result.source, note), []).append(str(result.line))
    for (source, note), lines in lines_of.items():
        place = f"{source}, line" if names_source else "Line"
        say(f"{place}{'s' * (len(lines) > 1)} {', '.join(lines)}: {note}")

"""`explain`: a schedule in words, and its coming runs."""

import os
import textwrap
from collections.abc import Iterator
from datetime import UTC, tzinfo
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tradewind.cli import common
from tradewind.cli.common import Output, Subdir, Verbose
from tradewind.cli.output import Format, as_plain_text, say, show, stamp
from tradewind.model.errors import UsageError
from tradewind.model.states import Dialect

if TYPE_CHECKING:
    from tradewind.services.explain import ExplainedRun, Explanation

_WIDTH = 110


def explain(
    name: Annotated[str, Argument(metavar="DAG_ID_OR_CRON", help="The id of a DAG, or a cron string in quotes.")],
    after: Annotated[
        str | None, Option(metavar="DATE", help="Show the runs that start after this, read in the schedule's zone.")
    ] = None,
    count: Annotated[int, Option("-n", "--num-executions", min=1, max=100_000, help="How many runs to show.")] = 5,
    timezone: Annotated[str | None, Option(metavar="ZONE", help="The zone in which to read a cron string.")] = None,
    dialect: Annotated[
        Dialect | None, Option(case_sensitive=False, help="Whose dates to give a cron string. Native by default.")
    ] = None,
    output: Output = Format.TABLE,
    subdir: Subdir = None,
    verbose: Verbose = False,
) -> None:
    """Put a schedule into words, and show when it will run and what each run covers."""
    from tradewind.config.settings import Settings
    from tradewind.services import explain as service
    from tradewind.services import lookup

    if service.is_expression(name):
        zone = Settings(os.environ).default_timezone if timezone is None else timezone
        explanation = service.explain_expression(name, zone, dialect, after, count)
    elif timezone is not None or dialect:
        raise UsageError("--timezone and --dialect are for a cron string. A DAG has its own, so leave them out.")
    else:
        installation = common.open_installation(verbose)
        explanation = service.explain_dag(installation, lookup.find_dag(installation, name, subdir), after, count)
    if output in (Format.TABLE, Format.PLAIN):
        print(as_plain_text("\n".join(_page(explanation, ruled=output is Format.TABLE))))
        return
    show(map(_as_data, explanation.runs), output)
    on_runs = (f"{stamp(run.planned.run_after)}: {note}" for run in explanation.runs for note in run.notes)
    for note in (*on_runs, *explanation.notes):
        say(note)


def _as_data(run: "ExplainedRun") -> dict[str, str]:
    planned = run.planned
    return {
        "run_after": stamp(planned.run_after),
        "logical_date": stamp(planned.logical_date),
        "data_interval_start": stamp(planned.interval.start),
        "data_interval_end": stamp(planned.interval.end),
        "ds": run.ds,
    }


def _page(explanation: "Explanation", *, ruled: bool) -> Iterator[str]:
    margin = max(map(len, explanation.facts)) + 2
    for label, fact in explanation.facts.items():
        yield _wrapped(fact, label.ljust(margin))
    if explanation.runs:
        yield ""
        yield from _table(explanation, ruled=ruled)
    if explanation.notes:
        yield ""
        yield from (_wrapped(note, "* ") for note in explanation.notes)


def _table(explanation: "Explanation", *, ruled: bool) -> Iterator[str]:
    zone, runs = explanation.zone, explanation.runs
    rows = [_cells(run, zone) for run in runs]
    headings = [each for each in rows[0] if any(row[each] for row in rows)]
    if all(run.planned.logical_date == run.planned.run_after for run in runs):
        headings.remove("Logical date")
    widths = {each: max(len(each), *(len(row[each]) for row in rows)) for each in headings}

    def line(cells: dict[str, str]) -> str:
        return "  ".join(cells[each].ljust(width) for each, width in widths.items()).rstrip()

    yield line({each: each for each in headings})
    if ruled:
        yield line({each: "-" * width for each, width in widths.items()})
    for run, row in zip(runs, rows, strict=True):
        yield line(row)
        yield from (_wrapped(note, "  ^ ") for note in run.notes)


def _cells(run: "ExplainedRun", zone: tzinfo) -> dict[str, str]:
    from tradewind.schedules.calendars.arguments import WEEKDAYS
    from tradewind.services.explain_notes import wall_time

    planned, start, end = run.planned, run.planned.interval.start, run.planned.interval.end
    weekday = WEEKDAYS[planned.run_after.astimezone(zone).weekday()][:3]
    return {
        f"Starts ({zone})": f"{weekday} {wall_time(planned.run_after, zone)}",
        "In UTC": "" if zone is UTC else wall_time(planned.run_after, UTC),
        "Logical date": wall_time(planned.logical_date, zone),
        "ds": run.ds,
        f"Covers ({zone})": "" if start == end else f"{wall_time(start, zone)} to {wall_time(end, zone)}",
    }


def _wrapped(text: str, lead: str) -> str:
    """A command in backquotes stays on one line, so that it can be copied."""
    glued = "`".join(part.replace(" ", "\0") if place % 2 else part for place, part in enumerate(text.split("`")))
    lines = textwrap.fill(
        glued,
        _WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return lines.replace("\0", " ")

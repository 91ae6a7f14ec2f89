"""`check`: import errors, time traps and what Tradewind lacks, for CI."""

import json
import os
from datetime import UTC, datetime
from typing import Annotated

from typer import Argument, Exit, Option

from tradewind.cli import common
from tradewind.cli.common import Output, Verbose
from tradewind.cli.output import Format, as_plain_text, say, show
from tradewind.model.errors import UsageError, did_you_mean
from tradewind.model.words import counted
from tradewind.services.checks.findings import Rule


def check(
    path: Annotated[
        str | None, Argument(metavar="[PATH]", help="A DAG file or folder. Else the installation's DAG folder.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="RULE", help=f"Leave out these rules, of: {', '.join(Rule)}.")
    ] = None,
    output: Output = Format.TABLE,
    verbose: Verbose = False,
) -> None:
    """Find import errors, time traps, and what of Airflow's is missing here. Exits 1 on any, and records nothing.

    The comment `# tradewind: ignore[RULE]` silences a finding on its line, or on its DAG's.
    """
    from tradewind.services.checkouts import borrowed_installation, checked_out
    from tradewind.services.checks.review import review
    from tradewind.services.lookup import HOW_TO_MAKE_A_DAG

    common.log_if(verbose)
    ignored = {_rule(name) for names in ignore or () for name in common.comma_separated(names)}
    with borrowed_installation(say) as installation, checked_out(installation, path) as checkout:
        findings, silenced, notes = review(checkout, datetime.now(UTC), ignored)
    rows = [
        {
            "rule": each.rule.value,
            "file": _shown(each.place.path),
            "line": each.place.line,
            "dag_id": each.dag_id,
            "message": each.message,
            "fix": each.fix,
        }
        for each in findings
    ]
    if output is Format.JSON:
        # Not through `show`, which makes text of numbers as Airflow does.
        print(json.dumps(rows))
    elif output is Format.YAML:
        show(rows, output)
    else:
        for row in rows:
            heading = f"{row['file']}:{row['line']}: {row['rule']}" + (f" ({row['dag_id']})" if row["dag_id"] else "")
            between = " " if output is Format.PLAIN else "\n    "
            print(as_plain_text(between.join([heading, str(row["message"]), f"Fix: {row['fix']}"])))
    for note in notes:
        say(note)
    if checkout.paths and not (checkout.dags or findings):
        say(f"No file makes a DAG. {HOW_TO_MAKE_A_DAG}")
    scope = f"{counted(len(checkout.dags), 'DAG')} in {counted(len(checkout.paths), 'file')}"
    say(f"Checked {scope}: {counted(len(findings), 'finding')}{f', and {silenced:,} silenced' if silenced else ''}.")
    if findings:
        raise Exit(1)


def _rule(name: str) -> Rule:
    if name not in set(Rule):
        raise UsageError(
            f"There is no rule {name!r}.{did_you_mean(name, map(str, Rule)) or ' See `tradewind check --help`.'}"
        )
    return Rule(name)


def _shown(path: str) -> str:
    relative = os.path.relpath(path)
    return path if relative.startswith("..") else relative

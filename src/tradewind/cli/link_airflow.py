"""`link-airflow`: for scripts, tests and habits that say `airflow`."""

import os
import shutil
import sys
from typing import Annotated

from typer import Exit, Option

from tradewind.cli.common import Yes
from tradewind.cli.output import confirm, say


def link_airflow(
    undo: Annotated[bool, Option("--undo", help="Remove the link, and put back what it hid.")] = False,
    yes: Yes = False,
) -> None:
    """Make the command `airflow`, and `import airflow`, mean Tradewind in this Python environment."""
    from tradewind.services.linking import Link

    link = Link()
    if undo:
        say(f"`airflow` no longer means Tradewind in {sys.prefix}." if link.undo() else "There is no link to undo.")
        return
    if link.would_hide_airflow and not yes:
        say(f"Apache Airflow is installed in {sys.prefix}, as it is wherever a provider is.")
        if not confirm("Once linked, it cannot be run from there until `tradewind link-airflow --undo`. Link?"):
            say("Nothing was changed.")
            raise Exit(1)
    link.make()
    say(f"`airflow` now means Tradewind in {sys.prefix}. `tradewind link-airflow --undo` takes that back.")
    found = shutil.which("airflow")
    if found is None or not os.path.samefile(found, link.command):
        say(f"Your PATH finds {found or 'no `airflow`'}. Put {link.command.parent} first in it.")

"""Flags and conversions that several commands share.

Commands import their services inside their bodies, so that each loads only what it uses.
"""

import os
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from typer import Argument, Option, Typer

from tradewind.cli.listing import Listing
from tradewind.cli.output import Format, say
from tradewind.model.errors import TradewindError, UsageError
from tradewind.model.nesting import TOO_DEEP, is_too_deep

if TYPE_CHECKING:
    from tradewind.services.installation import Installation

DagId = Annotated[str, Argument(metavar="DAG_ID", help="The id of the DAG.")]
TaskId = Annotated[str, Argument(metavar="TASK_ID", help="The id of the task.")]
RunName = Annotated[str, Argument(metavar="DATE_OR_RUN_ID", help="The logical date or the id of the run.")]
Output = Annotated[Format, Option("-o", "--output", case_sensitive=False, help="The format of the result.")]
Subdir = Annotated[
    str | None, Option("-S", "--subdir", metavar="PATH", help="Look for DAGs in this file or folder only.")
]
Yes = Annotated[bool, Option("-y", "--yes", help="Do not ask for confirmation.")]
Verbose = Annotated[bool, Option("-v", "--verbose", help="Log what Tradewind does.")]
StartDate = Annotated[str | None, Option("-s", "--start-date", metavar="DATE", help="The first logical date.")]
EndDate = Annotated[
    str | None, Option("-e", "--end-date", metavar="DATE", help="The last logical date. A bare date is its midnight.")
]
Conf = Annotated[str | None, Option("-c", "--conf", metavar="JSON", help="The run's conf, as a JSON object.")]
TaskRegex = Annotated[
    str | None, Option("-t", "--task-regex", metavar="REGEX", help="Only the tasks whose id contains a match.")
]
MapIndex = Annotated[int, Option("--map-index", help="The index of a mapped task.")]
IsRegex = Annotated[
    bool, Option("--treat-dag-id-as-regex", "--treat-dag-as-regex", help="Take every DAG whose id contains a match.")
]


RemoveLogs = Annotated[bool, Option("--remove-logs", help="Remove the log files of those runs too.")]

BUNDLE = "dags-folder"
# Set by the shell when it asks for completions.
COMPLETION_VARIABLE = "_TRADEWIND_COMPLETE"


def _check_bundle(name: str | None) -> str | None:
    if name not in (None, BUNDLE):
        raise TradewindError(f"There is no bundle {name!r}. The only one is {BUNDLE}, the DAG folder.")
    return name


Bundle = Annotated[
    str | None, Option("-B", "--bundle-name", callback=_check_bundle, help=f"No effect: there is only {BUNDLE}.")
]


def group(summary: str) -> Typer:
    return Typer(
        cls=Listing,
        help=summary,
        suggest_commands=False,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def log_if(verbose: bool) -> None:
    if verbose:
        from tradewind.scheduler.service_logs import start_logging

        start_logging("DEBUG")


def open_installation(verbose: bool = False) -> "Installation":
    from tradewind.config.settings import Settings
    from tradewind.services.installation import Installation

    log_if(verbose)
    return Installation(Settings(os.environ), say)


def say_if_no_scheduler(installation: "Installation") -> None:
    if not installation.has_scheduler():
        say("No scheduler is running: start one with `tradewind scheduler`.")


def instant(installation: "Installation", text: str | None) -> datetime | None:
    from tradewind.services.dates import parse_instant

    return None if text is None else parse_instant(text, installation.settings.default_timezone)


def comma_separated(text: str | None) -> list[str]:
    names = [name.strip() for name in (text or "").split(",") if name.strip()]
    if text is not None and not names:
        # An unset variable in a script must not come to mean "all".
        raise UsageError("A flag that takes a list of names was given none. Name some, or leave it out.")
    return names


def json_object(text: str | None, flag: str) -> dict[str, Any] | None:
    if text is None:
        return None
    example = f"""Write it as in {flag} '{{"key": "value"}}'."""
    try:
        # `--conf "$(cat conf.json)"` passes on the mark that some editors begin a file with.
        value = msgspec.json.decode(text.removeprefix("\ufeff").strip() or "{}")
    except (msgspec.DecodeError, UnicodeError) as error:
        quotes = " JSON takes double quotes." if "'" in text or "“" in text else ""
        raise TradewindError(f"{flag} cannot be read. {str(error).rstrip('.')}.{quotes} {example}") from None
    except RecursionError:
        value = None
    else:
        if not isinstance(value, dict):
            raise TradewindError(f"{flag} is not a JSON object. {example}")
    if value is None or is_too_deep(value):
        raise TradewindError(f"{flag} {TOO_DEEP}")
    return dict(value)

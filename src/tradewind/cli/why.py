"""`why`."""

from datetime import UTC, datetime
from typing import Annotated

from typer import Argument, Option

from tradewind.cli import common
from tradewind.cli.common import Output, Verbose
from tradewind.cli.output import Format, as_plain_text, say, show
from tradewind.model.errors import UsageError


def why(
    dag_id: Annotated[
        str | None, Argument(metavar="[DAG_ID]", help="With none, all that is overdue or stuck is listed.")
    ] = None,
    task_id: Annotated[str | None, Argument(metavar="[TASK_ID]", help="One task of the DAG.")] = None,
    run_name: Annotated[
        str | None, Option("-r", "--run-id", metavar="DATE_OR_RUN_ID", help="The id or the logical date of a run.")
    ] = None,
    map_index: Annotated[int | None, Option(help="One index of a mapped task.")] = None,
    output: Output = Format.TABLE,
    verbose: Verbose = False,
) -> None:
    """Say why a DAG, run or task is not running, down to the root cause, and give the command that cures it."""
    from tradewind.model.causes import as_rows, as_text
    from tradewind.services import why

    if dag_id is None and (run_name is not None or map_index is not None):
        raise UsageError("--run-id and --map-index need a DAG_ID.")
    installation = common.open_installation(verbose)
    causes = (
        why.about_all(installation) if dag_id is None else why.about(installation, dag_id, task_id, run_name, map_index)
    )
    if output in (Format.JSON, Format.YAML):
        show(as_rows(causes), output)
    elif causes:
        print(as_plain_text(as_text(causes, datetime.now(UTC))))
    else:
        say("Nothing is overdue or stuck.")

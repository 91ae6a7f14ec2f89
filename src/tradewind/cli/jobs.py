"""`jobs`."""

import socket
from typing import Annotated, Literal

from typer import Option

from tradewind.cli import common
from tradewind.cli.common import Verbose
from tradewind.model.errors import TradewindError, UsageError

app = common.group("Check that the scheduler is alive.")


@app.command()
def check(
    job_type: Annotated[
        Literal["SchedulerJob", "TriggererJob", "DagProcessorJob"], Option(help="The scheduler does all three jobs.")
    ] = "SchedulerJob",
    hostname: Annotated[str | None, Option(help="It has to lead from this host.")] = None,
    local: Annotated[bool, Option("--local", help="It has to lead or stand by on the host that we are on.")] = False,
    limit: Annotated[int, Option(min=0, help="No effect: one scheduler leads.")] = 1,
    allow_multiple: Annotated[bool, Option("--allow-multiple", help="No effect: one scheduler leads.")] = False,
    verbose: Verbose = False,
) -> None:
    """Exit 0 if a scheduler leads or, with --local, stands by."""
    from tradewind.services import health

    if hostname and local:
        raise UsageError("Give --hostname or --local, not both.")
    installation = common.open_installation(verbose)
    leader, host = health.leading_scheduler(installation), socket.gethostname() if local else hostname
    if not (host == socket.gethostname() and health.stands_by_here(installation)):
        if leader is None:
            raise TradewindError("No alive jobs found. Start one with `tradewind scheduler`.")
        if host and host != leader.host:
            raise TradewindError(f"No alive jobs found on {host}. The scheduler on {leader.host} leads.")
    print("Found one alive job.")

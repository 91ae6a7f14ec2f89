"""`scheduler`, `standalone`, `db` and `version`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from tradewind.cli import common
from tradewind.cli.common import Verbose
from tradewind.cli.output import say
from tradewind.model.errors import UsageError
from tradewind.version import __version__

db = common.group("Set up the database.")


def version() -> None:
    """Show Tradewind's version."""
    print(__version__)


@db.command("init", help="The same as `db migrate`.")
@db.command("upgrade", hidden=True)
@db.command("migrate")
def migrate(verbose: Verbose = False) -> None:
    """Create the database, or bring it up to date. Every command does so when it has to."""
    say(f"The database {common.open_installation(verbose).store.database.name} is up to date.")


def scheduler(
    subdir: Annotated[str | None, Option("-S", "--subdir", metavar="PATH", help="Use this as the DAG folder.")] = None,
    daemon: Annotated[bool, Option("-D", "--daemon", help="Run in the background.")] = False,
    pid: Annotated[Path | None, Option(help="Write the process id to this file.")] = None,
    stdout: Annotated[Path | None, Option(help="With -D, where its output goes.")] = None,
    stderr: Annotated[Path | None, Option(help="With -D, where its log goes.")] = None,
    log_file: Annotated[Path | None, Option("-l", "--log-file", help="Write the log to this file too.")] = None,
    num_runs: Annotated[int, Option("-n", "--num-runs", hidden=True)] = -1,
    skip_serve_logs: Annotated[
        bool, Option("-s", "--skip-serve-logs", help="Always on: the scheduler opens no port.")
    ] = False,
    verbose: Verbose = False,
) -> None:
    """Run the scheduler. A second one stands by, and takes over when the first stops."""
    from tradewind.services import scheduling

    if num_runs != -1:
        raise UsageError("--num-runs is not supported: the scheduler reacts to events and has no loops to count.")
    if subdir:
        os.environ["TRADEWIND__CORE__DAGS_FOLDER"] = os.path.abspath(os.path.expanduser(subdir))
    installation = common.open_installation()
    if daemon:
        state = installation.settings.home.state
        stdout, stderr = stdout or state / "scheduler.out", stderr or state / "scheduler.err"
        process_id = scheduling.start_daemon(installation, pid or state / "scheduler.pid", stdout, stderr, log_file)
        say(f"The scheduler runs as process {process_id}, and logs to {stderr}.")
        return
    scheduling.start_logging("DEBUG" if verbose else installation.settings.logging_level, log_file)
    scheduling.run_scheduler(installation, pid)


def standalone(verbose: Verbose = False) -> None:
    """Run all of Tradewind in this terminal, until Ctrl-C."""
    scheduler(verbose=verbose)

"""The commands that stay up: `scheduler`, `standalone`, `triggerer` and `dag-processor`."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tradewind.cli import common, garbage
from tradewind.cli.common import Bundle, Verbose
from tradewind.cli.output import say
from tradewind.model.errors import UsageError

if TYPE_CHECKING:
    from tradewind.services.installation import Installation

Daemon = Annotated[bool, Option("-D", "--daemon", help="Run in the background.")]
Pid = Annotated[Path | None, Option(help="Write the process id to this file.")]
Stdout = Annotated[Path | None, Option(help="With -D, where its output goes.")]
Stderr = Annotated[Path | None, Option(help="With -D, where its log goes.")]
LogFile = Annotated[Path | None, Option("-l", "--log-file", help="Write the log to this file too.")]
_NumRuns = Annotated[int, Option("-n", "--num-runs", hidden=True)]
_SkipServeLogs = Annotated[bool, Option("-s", "--skip-serve-logs", help="Always on: it opens no port.")]


def scheduler(
    subdir: Annotated[str | None, Option("-S", "--subdir", metavar="PATH", help="Use this as the DAG folder.")] = None,
    daemon: Daemon = False,
    pid: Pid = None,
    stdout: Stdout = None,
    stderr: Stderr = None,
    log_file: LogFile = None,
    num_runs: _NumRuns = -1,
    skip_serve_logs: _SkipServeLogs = False,
    verbose: Verbose = False,
) -> None:
    """Run the scheduler. A second one stands by, and takes over when the first stops."""
    if num_runs != -1:
        raise UsageError("--num-runs is not supported: the scheduler reacts to events and has no loops to count.")
    if subdir:
        os.environ["TRADEWIND__CORE__DAGS_FOLDER"] = os.path.abspath(os.path.expanduser(subdir))
    if daemon:
        start_daemon(open_for_service(daemon=True), "scheduler", pid, stdout, stderr, log_file)
    else:
        _schedule(verbose, pid, log_file, beside=nullcontext())


def standalone(verbose: Verbose = False) -> None:
    """Run the scheduler and the web server in this terminal, until Ctrl-C."""
    from tradewind.services.web_process import web_server_beside

    _schedule(verbose, None, None, beside=web_server_beside(verbose=verbose))


def _schedule(verbose: bool, pid: Path | None, log_file: Path | None, beside: AbstractContextManager[object]) -> None:
    from tradewind.config.settings import Settings
    from tradewind.scheduler.parent_process import HeadStart

    with closing(HeadStart(Settings(os.environ))) as head_start:
        from tradewind.scheduler.service_logs import start_logging
        from tradewind.services import scheduling

        installation = open_for_service()
        start_logging("DEBUG" if verbose else installation.settings.logging_level, log_file)
        garbage.settle()
        with beside:
            scheduling.run_scheduler(installation, pid, head_start)


def triggerer(
    daemon: Daemon = False,
    pid: Pid = None,
    stdout: Stdout = None,
    stderr: Stderr = None,
    log_file: LogFile = None,
    capacity: Annotated[int | None, Option(help="No effect: the scheduler runs every trigger.")] = None,
    skip_serve_logs: _SkipServeLogs = False,
    verbose: Verbose = False,
) -> None:
    """Not needed: the scheduler runs triggers. It stays up, so that a service file keeps working."""
    _stand_in("triggerer", daemon, pid, stdout, stderr, log_file)


def dag_processor(
    daemon: Daemon = False,
    pid: Pid = None,
    stdout: Stdout = None,
    stderr: Stderr = None,
    log_file: LogFile = None,
    num_runs: _NumRuns = -1,
    bundle: Bundle = None,
    verbose: Verbose = False,
) -> None:
    """Not needed: the scheduler reads the DAG files. It stays up, so that a service file keeps working."""
    if num_runs != -1:
        raise UsageError("--num-runs is not supported. To read the files once, run `tradewind dags reserialize`.")
    _stand_in("dag-processor", daemon, pid, stdout, stderr, log_file)


def open_for_service(*, daemon: bool = False) -> "Installation":
    """It waits out an outage, unless someone waits for a daemon to start. With JSON logs its notices are JSON."""
    from tradewind.config.keys import Cipher
    from tradewind.config.logs import wants_json_logs
    from tradewind.config.settings import Settings
    from tradewind.scheduler.service_logs import announce
    from tradewind.services.installation import Installation, open_when_reachable

    settings = Settings(os.environ)
    notify = announce if wants_json_logs(settings) else say
    Cipher(settings).check(notify)
    return (Installation if daemon else open_when_reachable)(settings, notify)


def _stand_in(
    name: str, daemon: bool, pid: Path | None, stdout: Path | None, stderr: Path | None, log_file: Path | None
) -> None:
    from tradewind.scheduler.service_logs import start_logging
    from tradewind.services import scheduling

    if daemon:
        start_daemon(common.open_installation(), name, pid, stdout, stderr, log_file)
    else:
        start_logging("INFO", log_file)
        scheduling.stand_in_for(name, pid)


def private_log(path: Path) -> Path:
    """It will hold tasks' errors. One that exists keeps its mode."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    return path


def start_daemon(
    installation: "Installation",
    name: str,
    pid: Path | None,
    stdout: Path | None,
    stderr: Path | None,
    log_file: Path | None,
    flags: Sequence[str] = (),
) -> None:
    from tradewind.services import scheduling

    state = installation.settings.home.state
    stdout, stderr = stdout or private_log(state / f"{name}.out"), stderr or private_log(state / f"{name}.err")
    process_id = scheduling.start_daemon(
        installation, name, pid or state / f"{name}.pid", stdout, stderr, log_file, flags
    )
    say(f"The {name} runs as process {process_id}, and logs to {stderr}.")

"""`celery worker` and `celery stop`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from tradewind.cli import common
from tradewind.cli.common import Verbose
from tradewind.cli.output import say
from tradewind.cli.system import Daemon, LogFile, Pid, Stderr, Stdout, private_log
from tradewind.model.errors import UsageError

app = common.group("Run tasks on other machines.")

_ALWAYS = "Always on: workers never talk to each other."


@app.command()
def worker(
    queues: Annotated[
        str | None, Option("-q", "--queues", metavar="NAMES", help="With commas. Default: [operators] default_queue.")
    ] = None,
    concurrency: Annotated[
        int | None, Option("-c", "--concurrency", min=1, max=4096, help="Tasks at once. Default: 16.")
    ] = None,
    name: Annotated[
        str | None, Option("-H", "--celery-hostname", help="No effect: workers need no names to be told apart.")
    ] = None,
    daemon: Daemon = False,
    pid: Pid = None,
    stdout: Stdout = None,
    stderr: Stderr = None,
    log_file: LogFile = None,
    umask: Annotated[str | None, Option("-u", "--umask", help="The worker's umask, in octal.")] = None,
    autoscale: Annotated[
        str | None, Option("-a", "--autoscale", metavar="MAX,MIN", help="The same as -c MAX: idle places cost nothing.")
    ] = None,
    skip_serve_logs: Annotated[bool, Option("-s", "--skip-serve-logs", help="Always on: it opens no port.")] = False,
    without_mingle: Annotated[bool, Option("--without-mingle", help=_ALWAYS)] = False,
    without_gossip: Annotated[bool, Option("--without-gossip", help=_ALWAYS)] = False,
    team: Annotated[str | None, Option("-t", "--team", hidden=True)] = None,
    do_pickle: Annotated[bool, Option("-p", "--do-pickle", hidden=True)] = False,
    verbose: Verbose = False,
) -> None:
    """Run the tasks of some queues. TERM lets those that run finish, and a second TERM stops them."""
    from tradewind.config.logs import wants_json_logs
    from tradewind.scheduler.service_logs import announce, start_logging
    from tradewind.services import celery_workers

    if team is not None:
        raise UsageError("--team is not supported. Give the team's tasks a `queue`, and name it in -q.")
    if do_pickle:
        raise UsageError("--do-pickle is not supported. Give the worker a copy of the DAG folder.")
    mask = _octal(umask)
    settings = celery_workers.settings_of_worker()
    names = list(dict.fromkeys(common.comma_separated(queues) or [settings.default_queue]))
    places = _most_of(autoscale) or concurrency or settings.worker_concurrency
    for warning in settings.misspelt_keys():
        (announce if wants_json_logs(settings) else say)(warning)
    if daemon:
        celery_workers.check_settings(settings)
        state = settings.home.state
        stdout, stderr = stdout or private_log(state / "worker.out"), stderr or private_log(state / "worker.err")
        words = [f"--queues={','.join(names)}", f"--concurrency={places}", *["--verbose"] * verbose]
        words += [f"--log-file={log_file}"] if log_file else []
        process_id = celery_workers.start_in_background(words, pid or state / "worker.pid", stdout, stderr, mask)
        say(f"The worker runs as process {process_id}, and logs to {stderr}.")
        return
    if mask >= 0:
        os.umask(mask)
    start_logging("DEBUG" if verbose else settings.logging_level, log_file)
    celery_workers.run_worker(settings, names, places, pid or settings.home.state / "worker.pid")


@app.command()
def stop(
    pid: Annotated[Path | None, Option(help="The file that the worker wrote its process id to.")] = None,
    verbose: Verbose = False,
) -> None:
    """Have a worker of this machine finish its tasks and exit."""
    from tradewind.config.settings import Settings
    from tradewind.services import celery_workers

    process_id = celery_workers.stop_worker(pid or Settings(os.environ).home.state / "worker.pid")
    say(f"The worker {process_id} exits once its tasks have ended.")


@app.command(hidden=True, context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def flower() -> None:
    raise UsageError("Flower is not supported: workers send it no events. The web UI shows each task's state and host.")


def _octal(umask: str | None) -> int:
    """-1 for none."""
    if umask is None:
        return -1
    digits = umask.removeprefix("0o")
    if not digits or digits.strip("01234567") or int(digits, 8) > 0o777:
        raise UsageError(f"--umask is {umask!r}. Write it in octal, as in 022.")
    return int(digits, 8)


def _most_of(autoscale: str | None) -> int | None:
    if autoscale is None:
        return None
    most = autoscale.partition(",")[0].strip()
    if not most.isdecimal() or not 0 < int(most) <= 4096:
        raise UsageError(f"--autoscale is {autoscale!r}. Write it as MAX,MIN, as in 16,4.")
    return int(most)

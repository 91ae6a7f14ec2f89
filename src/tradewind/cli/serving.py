"""`webserver` and `api-server`, which are one command under Airflow's two names."""

import logging
import sys
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace
from typer import Context, Option

from tradewind.cli.common import Verbose
from tradewind.cli.system import Daemon, LogFile, Pid, Stderr, Stdout, open_for_service, start_daemon
from tradewind.model.errors import UsageError

_NO_EFFECT = "No effect: one process serves all requests."


def webserver(
    context: Context,
    port: Annotated[
        int | None,
        Option("-p", "--port", min=0, max=65535, help="The port; 0 is any free one. Default: the setting, else 8080."),
    ] = None,
    host: Annotated[
        str | None,
        Option("-H", "--hostname", "--host", help="The address to listen on. Default: the setting, else 127.0.0.1."),
    ] = None,
    ssl_cert: Annotated[str | None, Option(metavar="FILE", help="Serve HTTPS with this certificate.")] = None,
    ssl_key: Annotated[str | None, Option(metavar="FILE", help="The certificate's key.")] = None,
    debug: Annotated[bool, Option("-d", "--debug", "--dev", help="Log each request, and what Tradewind does.")] = False,
    daemon: Daemon = False,
    pid: Pid = None,
    stdout: Stdout = None,
    stderr: Stderr = None,
    log_file: LogFile = None,
    access_logfile: Annotated[
        str | None, Option("-A", "--access-logfile", metavar="FILE", help="Log each request here; - is stdout.")
    ] = None,
    error_logfile: Annotated[
        str | None, Option("-E", "--error-logfile", metavar="FILE", help="The same as --log-file.")
    ] = None,
    workers: Annotated[int | None, Option("-w", "--workers", help=_NO_EFFECT)] = None,
    worker_class: Annotated[str | None, Option("-k", "--workerclass", help=_NO_EFFECT)] = None,
    worker_timeout: Annotated[int | None, Option("-t", "--worker-timeout", help=_NO_EFFECT)] = None,
    proxy_headers: Annotated[
        bool, Option("--proxy-headers", help="Always on, for the addresses in $FORWARDED_ALLOW_IPS or this machine.")
    ] = False,
    apps: Annotated[str, Option(hidden=True)] = "all",
    ends_with_stdin: Annotated[bool, Option("--ends-with-stdin", hidden=True)] = False,
    verbose: Verbose = False,
) -> None:
    """Serve the web UI and the REST API, without a scheduler."""
    from tradewind.config.web import WebSettings
    from tradewind.scheduler.service_logs import start_logging
    from tradewind.web import server

    if apps != "all" and "core" not in apps.split(","):
        raise UsageError(f"--apps {apps} is not supported: one server serves the UI and the workers. Leave it out.")
    if host == "":
        # To a socket, the empty name is every address.
        raise UsageError("--hostname is empty. Give an address, or leave it out.")
    installation = open_for_service(daemon=daemon)
    flags = {"port": port, "host": host, "ssl_cert": ssl_cert, "ssl_key": ssl_key}
    given = {name: value for name, value in flags.items() if value is not None}
    settings = replace(WebSettings.read(installation.settings), **given)
    log_file = log_file or (Path(error_logfile) if error_logfile not in (None, "-") else None)
    start_logging("DEBUG" if debug or verbose else installation.settings.logging_level, log_file)
    if daemon:
        # What is wrong, and the first password, are told here, where someone is looking.
        server.prepare(installation, settings).close()
        words = [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
        words += ["--debug"] * debug + ["--verbose"] * verbose
        words += [f"--access-logfile={access_logfile}"] if access_logfile else []
        start_daemon(installation, str(context.info_name), pid, stdout, stderr, log_file, words)
        return
    requests_log: logging.Handler | None = None
    if access_logfile not in (None, "-"):
        requests_log = logging.FileHandler(access_logfile, encoding="utf-8")
    elif access_logfile or debug:
        requests_log = logging.StreamHandler(sys.stdout)
    server.serve(installation, settings, pid_file=pid, requests_log=requests_log, ends_with_stdin=ends_with_stdin)


api_server = webserver

"""Serving the application on a port."""

import asyncio
import contextlib
import errno
import logging
import os
import signal
import socket
import ssl
import sys
import threading
from pathlib import Path

import uvicorn

from tradewind.config.logs import wants_json_logs
from tradewind.config.web import WebSettings
from tradewind.model.errors import ConfigError
from tradewind.scheduler.service_logs import JsonFormatter
from tradewind.services.access import users
from tradewind.services.installation import Installation

log = logging.getLogger(__name__)

# An event stream never ends by itself.
_STOP_SECONDS = 1


def prepare(installation: Installation, settings: WebSettings) -> socket.socket:
    """Take the port, and see that someone can log in."""
    _check_certificate(settings)
    listener = _listen(settings)
    password, file = users.ensure_first_admin(installation), users.first_password_file(installation)
    # A log may be kept, and read by others. A terminal has its owner in front of it.
    if password and sys.stderr.isatty():
        installation.notify(f"Log in as {users.FIRST_ADMIN} with the password {password} (it is kept in {file}).")
    elif file.exists():
        installation.notify(f"Log in as {users.FIRST_ADMIN} with the password in {file}")
    return listener


def serve(
    installation: Installation,
    settings: WebSettings,
    *,
    pid_file: Path | None,
    requests_log: logging.Handler | None,
    ends_with_stdin: bool,
) -> None:
    """Until INT, TERM or HUP."""
    listener = prepare(installation, settings)
    # After the port is ours, as it is slow to load.
    from tradewind.web.app import create_app

    _set_up_logs(requests_log, wants_json_logs(installation.settings))
    config = uvicorn.Config(
        create_app(installation, settings),
        log_config=None,
        access_log=requests_log is not None,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_STOP_SECONDS,
        ssl_certfile=settings.ssl_cert or None,
        ssl_keyfile=settings.ssl_key or None,
    )
    server = uvicorn.Server(config)

    def stop(*_: object) -> None:
        server.should_exit = True

    def stop_at_end_of_stdin() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop()

    # Uvicorn raises its signal again once it has stopped, and these take it.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number is not signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, stop)
    if ends_with_stdin:
        threading.Thread(target=stop_at_end_of_stdin, daemon=True).start()
    if not settings.is_loopback and not settings.ssl_cert:
        log.warning("Other machines can connect, and passwords cross the network unencrypted. Use a TLS proxy.")
    with contextlib.ExitStack() as stack:
        if pid_file:
            pid_file.write_text(f"{os.getpid()}\n")
            stack.callback(pid_file.unlink, missing_ok=True)
        installation.notify(f"Serving the web UI and API at {_address(settings, listener)}")
        server.run([listener])


def _listen(settings: WebSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise ConfigError(
                f"Port {settings.port} is in use. Stop what holds it, or set "
                f"TRADEWIND__WEBSERVER__WEB_SERVER_PORT to another."
            ) from None
        raise ConfigError(f"Cannot listen on {settings.host}, port {settings.port}: {error}.") from None
    # Connections inherit it. Without it, an answer's body waits 40 ms for the header's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _check_certificate(settings: WebSettings) -> None:
    if bool(settings.ssl_cert) != bool(settings.ssl_key):
        raise ConfigError("HTTPS needs both a certificate and its key. Give --ssl-cert and --ssl-key.")
    if settings.ssl_cert:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.ssl_cert, settings.ssl_key)
        except OSError as error:
            raise ConfigError(f"Cannot use {settings.ssl_cert} with the key {settings.ssl_key}: {error}.") from None


def _address(settings: WebSettings, listener: socket.socket) -> str:
    host = "localhost" if settings.host in ("127.0.0.1", "0.0.0.0", "::") else settings.host
    scheme = "https" if settings.ssl_cert else "http"
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}{settings.prefix}/"


def _set_up_logs(requests_log: logging.Handler | None, is_json: bool) -> None:
    def is_news(record: logging.LogRecord) -> bool:
        was_cancelled = record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError)
        return not was_cancelled and "graceful shutdown" not in record.getMessage()

    logging.getLogger("uvicorn.error").addFilter(is_news)
    if requests_log:
        requests = logging.getLogger("uvicorn.access")
        requests.setLevel(logging.INFO)
        requests.addHandler(requests_log)
        requests_log.setFormatter(JsonFormatter() if is_json else logging.Formatter("[%(asctime)s] %(message)s"))
        requests.propagate = False

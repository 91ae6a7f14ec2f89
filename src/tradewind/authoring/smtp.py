"""Hands an email to a mail server."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from tradewind.authoring.configuration import conf
from tradewind.authoring.connections import Connection
from tradewind.authoring.email_messages import Addresses, build_mime_message
from tradewind.authoring.exceptions import AirflowConfigException, AirflowException, AirflowNotFoundException

if TYPE_CHECKING:
    import smtplib
    import ssl
    from email.message import Message

DEFAULT_CONN_ID = "smtp_default"
# A generated airflow.cfg holds these two, so they do not show that anyone chose them.
_STOCK_HOST = "localhost"
_STOCK_SENDER = "airflow@example.com"

log = logging.getLogger("airflow.utils.email")


class _Server(NamedTuple):
    host: str
    port: int
    uses_ssl: bool
    uses_starttls: bool
    timeout_seconds: float
    tries: int
    ssl_context: str


def send_email_smtp(
    to: Addresses,
    subject: str,
    html_content: str,
    files: Iterable[str | os.PathLike[str]] | None = None,
    dryrun: bool = False,
    cc: Addresses | None = None,
    bcc: Addresses | None = None,
    mime_subtype: str = "mixed",
    mime_charset: str = "utf-8",
    conn_id: str | None = DEFAULT_CONN_ID,
    from_email: str | None = None,
    custom_headers: Mapping[str, Any] | None = None,
    **for_other_backends: Any,
) -> None:
    sender = from_email or _usual_sender(conn_id)
    message, recipients = build_mime_message(
        sender, to, subject, html_content, files, cc, bcc, mime_subtype, mime_charset, custom_headers
    )
    send_mime_email(sender, recipients, message, conn_id, dryrun)


def send_mime_email(
    e_from: str, e_to: str | list[str], mime_msg: Message, conn_id: str | None = DEFAULT_CONN_ID, dryrun: bool = False
) -> None:
    import smtplib
    from email.utils import parseaddr

    if not e_to:
        raise ValueError("The email has no recipient. Give it an address to go to.")
    connection = _connection(conn_id)
    server, (user, password) = _server(connection), _credentials(connection)
    if dryrun:
        return
    try:
        with closing(_connect(server)) as session:
            if server.uses_starttls and not server.uses_ssl:
                session.starttls(context=_tls_context(server))
            if user and password:
                session.login(user, password)
            refused = session.send_message(mime_msg, parseaddr(e_from)[1], e_to)
            # The message is accepted by now. To fail here would have it sent twice.
            with suppress(OSError):
                session.quit()
    except OSError as error:
        lacks_tls = isinstance(error, smtplib.SMTPNotSupportedError) and "STARTTLS" in str(error)
        remedy = " To send in the clear, set [smtp] smtp_starttls = False." if lacks_tls else ""
        error.add_note(f"While sending an email through {server.host}:{server.port}.{remedy}")
        raise
    if refused:
        log.warning("The mail server refused these recipients: %s", refused)
    log.info("Sent an email to %s", e_to)


def _connect(server: _Server) -> smtplib.SMTP:
    import smtplib

    def connect() -> smtplib.SMTP:
        if server.uses_ssl:
            context = _tls_context(server)
            return smtplib.SMTP_SSL(server.host, server.port, timeout=server.timeout_seconds, context=context)
        return smtplib.SMTP(server.host, server.port, timeout=server.timeout_seconds)

    for _ in range(server.tries - 1):
        with suppress(smtplib.SMTPServerDisconnected):
            return connect()
    return connect()


def _tls_context(server: _Server) -> ssl.SSLContext:
    import ssl

    if server.ssl_context not in ("default", "none"):
        raise AirflowConfigException(f"[email] ssl_context must be default or none, not {server.ssl_context!r}.")
    context = ssl.create_default_context()
    if server.ssl_context == "none":
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _connection(conn_id: str | None) -> Connection | None:
    try:
        return Connection.get(conn_id) if conn_id else None
    except AirflowNotFoundException:
        if conn_id != DEFAULT_CONN_ID:
            log.warning("There is no connection %r, so the email is sent with the [smtp] settings alone.", conn_id)
        return None


def _server(connection: Connection | None) -> _Server:
    """Airflow 2 takes the server from the settings, and Airflow 3 from the connection."""
    configured = _Server(
        conf.get("smtp", "smtp_host", fallback="") or _STOCK_HOST,
        conf.getint("smtp", "smtp_port", fallback=25),
        conf.getboolean("smtp", "smtp_ssl", fallback=False),
        conf.getboolean("smtp", "smtp_starttls", fallback=True),
        conf.getfloat("smtp", "smtp_timeout", fallback=30),
        conf.getint("smtp", "smtp_retry_limit", fallback=5),
        conf.get("email", "ssl_context", fallback="") or "default",
    )
    if connection is None or not connection.host or configured.host != _STOCK_HOST:
        return configured
    extra = connection.extra_dejson
    if extra.get("auth_type", "basic") != "basic":
        raise AirflowException(
            f"The connection {connection.conn_id!r} has the auth_type {extra['auth_type']!r}, but Tradewind logs in "
            "only with a password. Use one, or name another sender in [email] email_backend."
        )
    uses_ssl = not _is_set(extra.get("disable_ssl"))
    return _Server(
        connection.host,
        connection.port or (465 if uses_ssl else 25),
        uses_ssl,
        not _is_set(extra.get("disable_tls")),
        float(extra.get("timeout") or configured.timeout_seconds),
        int(extra.get("retry_limit") or configured.tries),
        extra.get("ssl_context") or configured.ssl_context,
    )


def _is_set(switch: object) -> bool:
    """In a connection's URI, every extra is text."""
    return str(switch).lower() in ("true", "1")


def _credentials(connection: Connection | None) -> tuple[str | None, str | None]:
    if connection is not None and connection.login and connection.password:
        return connection.login, connection.password
    return conf.get("smtp", "smtp_user", fallback=None), conf.get("smtp", "smtp_password", fallback=None)


def _usual_sender(conn_id: str | None) -> str:
    for section, key in (("smtp", "smtp_mail_from"), ("email", "from_email")):
        if (sender := conf.get(section, key, fallback="")) not in ("", _STOCK_SENDER):
            return str(sender)
    connection = _connection(conn_id)
    return (connection.extra_dejson.get("from_email") if connection else None) or _STOCK_SENDER

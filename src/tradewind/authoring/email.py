"""Sends email by the configured backend, and tells of a task's failure in that way."""

import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from tradewind.authoring.configuration import conf
from tradewind.authoring.context import Context
from tradewind.authoring.email_messages import Addresses, get_email_address_list
from tradewind.authoring.jinja_environment import SandboxedEnvironment, render
from tradewind.authoring.masking import redact_text
from tradewind.authoring.smtp import DEFAULT_CONN_ID, send_email_smtp
from tradewind.authoring.tracebacks import users_traceback
from tradewind.authoring.utilities import import_string

if TYPE_CHECKING:
    from tradewind.authoring.base_operator import BaseOperator

_SMTP_BACKEND = "airflow.utils.email.send_email_smtp"
# Teams' mail filters match on this.
_SUBJECT = "Airflow alert: {{ ti }}"
_BODY = """\
<p>The task {{ ti.task_id }} of {{ ti.dag_id }} failed in the run {{ ti.run_id }}.</p>
<p>Try {{ try_number }} out of {{ max_tries + 1 }}</p>
<p>Exception:<br>{{ exception_html }}</p>
<p><a href="{{ ti.log_url }}">Its log</a>{% if ti.hostname %}, from {{ ti.hostname }}{% endif %}</p>
"""

log = logging.getLogger("airflow.task")


def send_email(
    to: Addresses,
    subject: str,
    html_content: str,
    files: Iterable[str | os.PathLike[str]] | None = None,
    dryrun: bool = False,
    cc: Addresses | None = None,
    bcc: Addresses | None = None,
    mime_subtype: str = "mixed",
    mime_charset: str = "utf-8",
    conn_id: str | None = None,
    custom_headers: Mapping[str, Any] | None = None,
    *,
    from_email: str | None = None,
    **kwargs: Any,
) -> Any:
    backend: Any = send_email_smtp
    if (path := conf.get("email", "email_backend", fallback="")) not in ("", _SMTP_BACKEND):
        backend, from_email = import_string(path), from_email or conf.get("email", "from_email", fallback=None)
    return backend(
        ", ".join(get_email_address_list(to)),
        subject,
        html_content,
        files=files,
        dryrun=dryrun,
        cc=cc,
        bcc=bcc,
        mime_subtype=mime_subtype,
        mime_charset=mime_charset,
        conn_id=conn_id or conf.get("email", "email_conn_id", fallback=DEFAULT_CONN_ID),
        from_email=from_email,
        custom_headers=custom_headers,
        **kwargs,
    )


def send_task_alert(task: "BaseOperator", context: Context, will_retry: bool) -> None:
    """If the task asks for one. Whatever goes wrong is logged, so that it does not hide the task's own failure."""
    if not task.email or not (task.email_on_retry if will_retry else task.email_on_failure):
        return
    try:
        ti, facts = context["ti"], context.copy()
        exception = context.get("exception") or "The task ended without one. Its log may say why."
        facts.update(
            exception=exception,
            exception_html=Markup("<br>").join(redact_text(str(exception) or repr(exception)).splitlines()),
            try_number=ti.try_number,
            max_tries=ti.max_tries,
        )
        subject = _filled(task, facts, "subject_template", _SUBJECT, as_html=False)
        body = _filled(task, facts, "html_content_template", _BODY, as_html=True)
        send_email(task.email, " ".join(subject.split()), body)
    except Exception as error:
        log.error("The alert could not be emailed to %s.\n%s", task.email, users_traceback(error))


def _filled(task: "BaseOperator", facts: Context, setting: str, usual: str, *, as_html: bool) -> str:
    if path := conf.get("email", setting, fallback=""):
        try:
            own = task.dag.get_template_env(force_sandboxed=True).overlay(autoescape=as_html, finalize=_masked)
            return redact_text(render(own.from_string(Path(path).read_text(encoding="utf-8")), facts))
        except Exception as error:
            log.error("[email] %s cannot be used, so the usual text is.\n%s", setting, users_traceback(error))
    # Not the DAG's environment, which may have other markers.
    return str(render(SandboxedEnvironment(autoescape=as_html, finalize=_masked).from_string(usual), facts))


def _masked(value: object) -> object:
    """Before it is escaped, after which a secret may no longer look like itself."""
    return Markup(redact_text(value)) if isinstance(value, Markup) else redact_text(str(value))

import email
import email.policy
import ipaddress
import json
import smtplib
import socket
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.authoring.harness import instance_of, run_of
from tests.support.home import wait_until
from tradewind.authoring.email import send_email, send_task_alert
from tradewind.authoring.masking import mask_secret
from tradewind.authoring.run_context import build_context

LOOPBACK = "127.0.0.1"
sent_by_own_backend = []


def own_backend(to, subject, html_content, **options):
    sent_by_own_backend.append((to, subject, options["from_email"], options["conn_id"]))


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """A file with a key and its self-signed certificate."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=mail")
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(LOOPBACK))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, path = serialization.Encoding.PEM, tmp_path_factory.mktemp("tls") / "mail.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private + signed.public_bytes(pem))
    return path


class Inbox:
    def __init__(self):
        self.recipients, self.messages, self.logins = [], [], []

    async def handle_DATA(self, server, session, envelope):
        self.recipients.append(envelope.rcpt_tos)
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def authenticate(self, server, session, envelope, mechanism, given):
        self.logins.append((given.login.decode(), given.password.decode()))
        return AuthResult(success=True)


@pytest.fixture
def serve(certificate, configure, monkeypatch):
    """Starts a mail server, and points the settings at it."""
    controllers = []

    def start(security="tls_context"):
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(certificate)
        inbox = Inbox()
        with socket.create_server((LOOPBACK, 0)) as probe:
            inbox.port = probe.getsockname()[1]
        options = {"authenticator": inbox.authenticate, "auth_require_tls": False} | (
            {security: tls} if security else {}
        )
        controllers.append(Controller(inbox, LOOPBACK, inbox.port, server_hostname="mail", ready_timeout=60, **options))
        controllers[-1].start()
        configure(smtp__smtp_host=LOOPBACK, smtp__smtp_port=str(inbox.port))
        return inbox

    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("AIRFLOW_CONN_SMTP_DEFAULT", '{"conn_type": "email", "login": "ann", "password": "mail-word"}')
    yield start
    for controller in controllers:
        controller.stop()


def html_of(message):
    return message.get_body(["html"]).get_content()


def test_the_operator_sends_its_rendered_message(serve, configure, load, runtime, tmp_path):
    inbox = serve()
    configure(smtp__smtp_mail_from="Zoë <jobs@example.com>")
    (tmp_path / "body.html").write_text("<b>{{ ds }}</b> é")
    (tmp_path / 'ré"port.csv').write_text("a,b")
    dag = load(f"""
        from airflow import DAG
        from airflow.operators.email_operator import EmailOperator
        with DAG("d"):
            EmailOperator(
                task_id="mail", to='"Lee, Ann" <a@example.com>; b@example.com', cc=["c@example.com"],
                bcc="d@example.com",
                subject="Día {{{{ ds }}}}", html_content="body.html", files=['{tmp_path}/ré"port.csv'],
                custom_headers={{"Reply-To": "e@example.com"}},
            )
    """)
    runtime.results(dag)
    [message] = inbox.messages
    assert inbox.logins == [("ann", "mail-word")]
    assert inbox.recipients == [[f"{name}@example.com" for name in "abcd"]]
    assert [message[name] for name in ("Subject", "From", "To", "CC", "Bcc", "Reply-To")] == [
        "Día 2024-03-01",
        "Zoë <jobs@example.com>",
        '"Lee, Ann" <a@example.com>, b@example.com',
        "c@example.com",
        None,
        "e@example.com",
    ]
    assert html_of(message) == "<b>2024-03-01</b> é"
    [attachment] = message.iter_attachments()
    assert (attachment.get_filename(), attachment.get_content()) == ('ré"port.csv', b"a,b")


@pytest.mark.parametrize("security", ["tls_context", "ssl_context"])
def test_an_unknown_certificate_gets_no_password_unless_checks_are_off(serve, configure, monkeypatch, security):
    inbox = serve(security)
    configure(smtp__smtp_ssl=str(security == "ssl_context"))
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(ssl.SSLCertVerificationError):
        send_email("a@example.com", "s", "b")
    assert inbox.logins == []
    configure(email__ssl_context="none")
    send_email("a@example.com", "s", "b")
    assert inbox.recipients == [["a@example.com"]]


def test_a_server_without_tls_is_used_only_when_told_to(serve, configure):
    inbox = serve(None)
    with pytest.raises(smtplib.SMTPNotSupportedError, match="smtp_starttls = False"):
        send_email("a@example.com", "s", "b")
    configure(smtp__smtp_starttls="False")
    send_email("a@example.com", "s", "b", dryrun=True)
    send_email("b@example.com", "s", "b")
    assert inbox.recipients == [["b@example.com"]]


def test_the_connection_names_the_server_as_in_airflow_3(serve, configure, monkeypatch):
    inbox = serve("ssl_context")
    configure(smtp__smtp_host="localhost")
    connection = {"host": LOOPBACK, "port": inbox.port, "extra": {"from_email": "jobs@example.com"}}
    monkeypatch.setenv("AIRFLOW_CONN_SMTP_DEFAULT", json.dumps({"conn_type": "smtp"} | connection))
    send_email("a@example.com", "s", "b")
    assert inbox.messages[0]["From"] == "jobs@example.com"


@pytest.mark.parametrize(
    "hostile",
    [
        {"subject": "s\r\nBcc: x@example.com"},
        {"to": "a@example.com\nBcc: x@example.com"},
        {"bcc": "a@example.com>\r\nRCPT TO:<x@example.com"},
        {"from_email": "a@example.com\nBcc: x@example.com"},
        {"custom_headers": {"X-Note": "a\nBcc: x@example.com"}},
        {"custom_headers": {"Bcc: x@example.com\nX-Note": "a"}},
    ],
)
def test_text_cannot_become_a_header(serve, hostile):
    inbox = serve()
    with pytest.raises(ValueError, match="header"):
        send_email(**{"to": "a@example.com", "subject": "s", "html_content": "b"} | hostile)
    assert inbox.messages == []


def test_another_backend_gets_what_airflow_gives_it(configure):
    configure(email__email_backend=f"{__name__}.own_backend", email__from_email="jobs@example.com")
    send_email(["a@example.com", "b@example.com"], "s", "b")
    assert sent_by_own_backend == [("a@example.com, b@example.com", "s", "jobs@example.com", "smtp_default")]


@pytest.fixture
def alert(load):
    def send(will_retry=False):
        dag = load("""
            from airflow import DAG
            from airflow.operators.empty import EmptyOperator
            with DAG("d"):
                EmptyOperator(task_id="load", email=["a@example.com"], email_on_retry=False)
        """)
        task, run = dag.get_task("load"), run_of(dag)
        context = build_context(task, run, instance_of(run, "load"), test_mode=False, extra_params=None)
        mask_secret("alert<&>word")
        context["exception"] = ValueError("<script>\nwith alert<&>word")
        send_task_alert(task, context, will_retry)

    return send


def test_an_alert_is_escaped_and_masked(serve, alert):
    inbox = serve()
    alert(will_retry=True)
    alert()
    [message] = inbox.messages
    assert message["Subject"].startswith("Airflow alert: <TaskInstance: d.load scheduled__2024-03-01")
    assert "&lt;script&gt;<br>with ***" in html_of(message)


def test_an_alert_from_the_teams_templates_is_too(serve, configure, alert, tmp_path):
    inbox = serve()
    (tmp_path / "subject").write_text("{{ ti.task_id }}: {{ exception }}\n")
    (tmp_path / "body").write_text("<i>{{ ds }} {{ exception }}</i>")
    configure(email__subject_template=str(tmp_path / "subject"), email__html_content_template=str(tmp_path / "body"))
    alert()
    assert inbox.messages[0]["Subject"] == "load: <script> with ***"
    assert html_of(inbox.messages[0]) == "<i>2024-03-01 &lt;script&gt;\nwith ***</i>"

    (tmp_path / "body").write_text("{{ misspelt }}")
    alert()
    assert "Try 1 out of 1" in html_of(inbox.messages[1])


def test_an_alert_that_cannot_be_sent_is_only_logged(serve, alert, caplog):
    serve(None)
    alert()
    assert "could not be emailed to ['a@example.com']" in caplog.text


def test_a_task_that_retries_and_fails_sends_an_alert_each_time(serve, home):
    inbox = serve(None)
    home.set(smtp__smtp_host=LOOPBACK, smtp__smtp_port=inbox.port, smtp__smtp_starttls=False, smtp__smtp_user="ann")
    home.set(smtp__smtp_password_cmd="echo from-a-command", core__dags_are_paused_at_creation=False)
    home.write(
        "failing.py",
        """
        from datetime import datetime
        from airflow import DAG
        from airflow.operators.python import PythonOperator
        with DAG("d", schedule_interval="@once", start_date=datetime(2024, 1, 1)):
            PythonOperator(task_id="t", python_callable=lambda: 1 / 0, email="a@example.com", retries=1, retry_delay=0)
        """,
    )
    home.start_scheduler()
    wait_until(lambda: len(inbox.messages) == 2, "both alerts")
    first, second = sorted(map(html_of, inbox.messages))
    assert "Try 1 out of 2" in first and "Try 2 out of 2" in second and "division by zero" in second
    assert inbox.logins == [("ann", "from-a-command")] * 2

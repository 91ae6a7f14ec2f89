"""Which mails a failing task and an EmailOperator send, and to whom."""
# await: mail flow_email.fails up_for_retry
# await: mail flow_email.fails failed
# await: mail Report for 2024-01-01

import email
import os
import re
import socketserver
import threading
from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.email import EmailOperator
from scenario_notes import recorder

note = recorder(__file__)


class Mailbox(socketserver.StreamRequestHandler):
    def handle(self):
        recipients = []
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"RCPT"):
                recipients += re.findall("<(.+)>", line.decode())
            elif line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                mail = email.message_from_bytes(b"".join(iter(self.rfile.readline, b".\r\n")))
                subject = " ".join(mail["Subject"].split())
                alert = re.search(r"TaskInstance: (\S+) .*\[(\w+)\]", subject)
                headers = {name: mail[name] for name in ("To", "Cc", "Bcc")}
                note(f"mail {' '.join(alert.groups()) if alert else subject}", [recipients, headers, subject])
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


def open_mailbox(context):
    """In the task's own process, which is the one that sends."""
    server = socketserver.TCPServer(("127.0.0.1", 0), Mailbox)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["AIRFLOW__SMTP__SMTP_HOST"], port = server.server_address
    os.environ |= {"AIRFLOW__SMTP__SMTP_PORT": str(port), "AIRFLOW__SMTP__SMTP_STARTTLS": "False"}


with DAG("flow_email", schedule="@once", start_date=datetime(2024, 1, 1), default_args={"pre_execute": open_mailbox}):
    BashOperator(task_id="fails", bash_command="exit 1", email="a@example.com; b@example.com", retries=1, retry_delay=0)
    BashOperator(task_id="quiet", bash_command="exit 1", email="a@example.com", email_on_failure=False)
    EmailOperator(
        task_id="report",
        to=["a@example.com", "b@example.com"],
        cc="c@example.com",
        bcc="d@example.com",
        subject="Report for {{ ds }}",
        html_content="<p>Done</p>",
    )

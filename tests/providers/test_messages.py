import email
from itertools import chain, repeat

import pytest
from aiosmtpd.controller import Controller

from tests.support.home import wait_until
from tests.support.services import free_port


@pytest.fixture
def mailbox(connect):
    class Mailbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content)["Subject"]))
            return "250 OK"

    server = Controller(Mailbox(), hostname="127.0.0.1", port=free_port(), ready_timeout=60)
    server.start()
    plain = {"disable_ssl": True, "disable_tls": True, "from_email": "dags@example.com"}
    connect("smtp_default", "smtp", host="127.0.0.1", port=server.port, extra=plain)
    yield server.handler
    server.stop()


def test_http_slack_and_mail_reach_their_servers(site, connect, schedule, stand_in, mailbox):
    readiness = chain(repeat((404, {}), 3), repeat({}))
    stand_in.on("POST /orders", {"id": "order-7"})
    stand_in.on("GET /ready/2024-03-01", lambda request: next(readiness))
    stand_in.on("GET /order-7", b"12 sold")
    stand_in.on("POST /hooks/.*", b"ok")
    stand_in.on("POST /api/chat.postMessage", {"ok": True})
    connect("api", "http", host=stand_in.url, login="me", password="fake-password")
    connect("slack", "slackwebhook", password=f"{stand_in.url}/hooks/T1/secret")
    connect("old_slack", "http", host=f"{stand_in.url}/hooks", extra={"webhook_token": "/T3/secret"})
    site.env["SLACK_API"] = f"{stand_in.url}/api/"

    assert schedule("messages")["fetch"] == {"return_value": "12 sold"}
    [order] = stand_in.received("POST /orders")
    assert (order.json, order.headers["Authorization"]) == ({"day": "2024-03-01"}, "Basic bWU6ZmFrZS1wYXNzd29yZA==")
    clients = [each.headers["User-Agent"] for each in stand_in.received("GET /ready/.*")]
    assert sum("aiohttp" in each for each in clients) >= 2, "the trigger should have done the waiting"

    wait_until(lambda: len(mailbox) == 2, "the notifier's mail")
    assert sorted(mailbox) == [(["boss@example.com"], "Report 2024-03-01"), (["team@example.com"], "notified is done")]
    assert sorted([(each.path, each.json) for each in stand_in.received("POST /hooks/.*")], key=str) == [
        ("/hooks/T1/secret", {"text": "notified is done"}),
        ("/hooks/T1/secret", {"text": "today, 2024-03-01"}),
        ("/hooks/T2/20240301", {"text": "old", "link_names": 1}),
        ("/hooks/T3/secret", {"text": "by the hook", "channel": "#data"}),
    ]
    [post] = stand_in.received("POST /api/.*")
    assert (post.json["text"], post.headers["Authorization"]) == ("posted", "Bearer xoxb-fake-token")

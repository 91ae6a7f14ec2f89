"""A worker's requests: large ones, and those to a web server with another clock."""

import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import Mock

import msgspec
import pytest

from tradewind.model.assignments import PROTOCOL, Greeting, Reply, Report, Reports, Standing
from tradewind.model.calls import PushXCom
from tradewind.model.errors import TradewindError, UnavailableError
from tradewind.model.runs import TaskKey
from tradewind.scheduler.remote.execution_client import ExecutionClient
from tradewind.worker.link import TaskRuntime
from tradewind.worker.messages import TaskJob


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(Greeting(PROTOCOL, "name", datetime.now(UTC) + self.server.skew))

    def do_POST(self):
        left = int(self.headers["Content-Length"])
        while left and (piece := self.rfile.read(min(left, 1 << 20))):
            left -= len(piece)
            time.sleep(0.1)
        self._answer([Reply(Standing.WANTED)])

    def _answer(self, value):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(msgspec.json.encode(value))


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        server.client = ExecutionClient(f"http://127.0.0.1:{server.server_port}", 1)
        yield server
        server.shutdown()


def test_a_large_result_may_take_longer_to_send_than_a_connection_to_make(server):
    report = Report("0" * 32, "key", xcoms={"large": "x" * (45 << 20)})
    assert server.client.exchange(Reports("host", [report])) == [Reply(Standing.WANTED)]


def test_a_worker_whose_clock_is_far_off_takes_nothing(server):
    server.skew = timedelta(seconds=20)
    assert server.client.greet().namespace == "name"
    for minutes, words in ((20, "20 min behind"), (-5, "5 min ahead of")):
        server.skew = timedelta(minutes=minutes)
        with pytest.raises(UnavailableError, match=f"clock is about {words} that of the web server.*NTP"):
            server.client.greet()


def test_xcoms_that_one_request_could_not_carry_fail_at_their_push():
    instance = Mock(key=TaskKey("dag", "run", "task", -1))
    runtime, value = TaskRuntime(Mock(), TaskJob("id", Mock(), instance, "a.py", station="here")), "1" * (60 << 20)
    for key in "abcdd":
        runtime.ask(PushXCom(key, value))
    with pytest.raises(TradewindError, match=r"With 'e' .* 300 MiB, and the limit is 256 MiB"):
        runtime.ask(PushXCom("e", value))

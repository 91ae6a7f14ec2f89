"""A worker's requests, over a slow line and to a web server with another clock."""

import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import msgspec
import pytest

from tradewind.model.assignments import PROTOCOL, Greeting, Reply, Report, Reports, Standing
from tradewind.model.errors import UnavailableError
from tradewind.scheduler.execution_client import ExecutionClient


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

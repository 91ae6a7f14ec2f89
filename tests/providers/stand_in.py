"""A web service on loopback that answers as a test says, and keeps what it was sent."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class _Handler(BaseHTTPRequestHandler):
    def _answer(self):
        address, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length") or 0))
        request = Request(self.command, address.path, dict(parse_qsl(address.query)), dict(self.headers), body)
        self.server.requests.append(request)
        answers = (
            each for pattern, each in self.server.routes if re.fullmatch(pattern, f"{self.command} {address.path}")
        )
        answer = next(answers, (404, {"message": f"no route for {self.command} {address.path}"}))
        answer = answer(request) if callable(answer) else answer
        status, content, *headers = answer if isinstance(answer, tuple) else (200, answer)
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        kind = "text/plain" if isinstance(content, bytes) else "application/json"
        for name, value in [("Content-Type", kind), ("Content-Length", len(data)), *headers]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _answer

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.routes, self.requests = [], []

    def on(self, pattern, answer):
        """The answer to "METHOD /path": content, (status, content, *headers), or a function of the request."""
        self.routes.append((pattern, answer))

    def received(self, pattern):
        return [each for each in self.requests if re.fullmatch(pattern, f"{each.method} {each.path}")]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

"""A Celery worker's side of the execution API. Every request may be sent again."""

import io
from datetime import UTC, datetime
from typing import TypeVar

import msgspec
import urllib3

from tradewind.model.assignments import PROTOCOL, Greeting, Reply, Reports, Request, Standing
from tradewind.model.errors import UnavailableError
from tradewind.worker.messages import Answer

T = TypeVar("T")

_CONNECT_SECONDS = 3
# A write may wait half as long for its turn, and a task's question for a custom timetable.
_ANSWER_SECONDS = 60
# A worker's clock dates the ends of its tasks, and from those count retry delays and the lives of keys.
_MOST_SKEW_SECONDS = 60
_ADVICE = "Check that it is up, and [core] execution_api_server_url."


class _Refused(Exception):
    pass


class ExecutionClient:
    def __init__(self, url: str, most_connections: int) -> None:
        self.url = url
        self._pool = urllib3.PoolManager(maxsize=most_connections, retries=False)

    def greet(self) -> Greeting:
        greeting = self._request("GET", "greeting", None, Greeting, _CONNECT_SECONDS)
        if greeting.protocol != PROTOCOL:
            raise UnavailableError(f"The web server at {self.url} runs another release. Install the same on both.")
        if greeting.now and abs(skew := (datetime.now(UTC) - greeting.now).total_seconds()) > _MOST_SKEW_SECONDS:
            raise UnavailableError(
                f"This machine's clock is about {abs(skew) / 60:.0f} min {'ahead of' if skew > 0 else 'behind'} that "
                f"of the web server at {self.url}, so it takes no tasks. Set both, as with NTP."
            )
        return greeting

    def exchange(self, reports: Reports, seconds: float = _ANSWER_SECONDS) -> list[Reply]:
        first = reports.reports[0]
        try:
            return self._request("POST", "reports", reports, list[Reply], seconds, f"{first.attempt_id}.{first.key}")
        except _Refused:
            # Only a large body is refused whole, and a large report goes alone.
            return [Reply(Standing.REFUSED)]

    def ask(self, request: Request) -> Answer:
        try:
            return self._request(
                "POST", "calls", request, Answer, _ANSWER_SECONDS, f"{request.attempt_id}.{request.key}"
            )
        except _Refused:
            return Answer(refusal="This attempt has been given up, so it may ask nothing more.")

    def _request(self, method: str, name: str, body: object, kind: type[T], seconds: float, bearer: str = "") -> T:
        data = b"" if body is None else msgspec.json.encode(body)
        try:
            response = self._pool.urlopen(
                method,
                f"{self.url}/{name}",
                # As a file, which is sent block by block: the timeout for connecting is also that of each send.
                body=io.BytesIO(data),
                # Not Authorization, which a proxy in front may want for itself.
                headers={"Content-Type": "application/json", "Content-Length": str(len(data)), "X-Attempt-Key": bearer},
                timeout=urllib3.Timeout(connect=min(seconds, _CONNECT_SECONDS), read=seconds),
                redirect=False,
            )
        except urllib3.exceptions.HTTPError as error:
            raise UnavailableError(
                f"The web server at {self.url} cannot be reached: {_cause(error)}. {_ADVICE}"
            ) from None
        if response.status == 403 and response.headers.get("X-Attempt-Key") == "refused":
            raise _Refused
        if response.status == 503:
            raise UnavailableError(f"The web server at {self.url} cannot use the database just now, or is starting.")
        if response.status != 200:
            hint = (
                "Let the proxy pass larger requests." if response.status == 413 else _detail(response.data) or _ADVICE
            )
            raise UnavailableError(f"The web server at {self.url} answered {response.status}. {hint}")
        try:
            return msgspec.json.decode(response.data, type=kind)
        except msgspec.DecodeError:
            raise UnavailableError(f"What answers at {self.url} is not Tradewind's web server. {_ADVICE}") from None


def _cause(error: BaseException) -> str:
    """Without the addresses of objects, which would make each complaint of one outage differ."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


class _Problem(msgspec.Struct):
    detail: str


def _detail(body: bytes) -> str:
    try:
        detail = msgspec.json.decode(body, type=_Problem).detail
    except msgspec.DecodeError:
        return ""
    return "" if detail == "Not Found" else " ".join(detail.split())[:300]

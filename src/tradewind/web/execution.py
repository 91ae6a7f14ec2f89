"""The API of Celery workers. Its keys each act for one attempt and are no login, and no login opens it."""

from typing import TypeVar

import msgspec
from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from tradewind.config.celery import EXECUTION_PATH
from tradewind.config.web import MAX_BODY_BYTES
from tradewind.model import assignments
from tradewind.services.execution import Execution
from tradewind.web.access import for_attempts, public

T = TypeVar("T")

# An outcome holds all of its task's XComs.
_MAX_HOLDERS_BODY_BYTES = 1 << 30
_KEY_HEADER = "X-Attempt-Key"

router = APIRouter(prefix=EXECUTION_PATH)


def _execution(request: Request) -> Execution:
    execution: Execution = request.app.state.execution
    return execution


def _refusal() -> HTTPException:
    return HTTPException(403, "This needs the key of a running attempt.", {_KEY_HEADER: "refused"})


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")


async def _body(request: Request, kind: type[T]) -> T:
    """The keys are in the body. A large one is read only once a key in the header has been checked."""
    attempt_id, _, key = request.headers.get(_KEY_HEADER, "").partition(".")
    if not (key and assignments.is_attempt_id(attempt_id)):
        raise _refusal()
    length = request.headers.get("Content-Length", "")
    if length.isdecimal() and int(length) > MAX_BODY_BYTES:
        if not await run_in_threadpool(_execution(request).holder, attempt_id, key):
            raise _refusal()
        request.state.max_body_bytes = _MAX_HOLDERS_BODY_BYTES
    try:
        return msgspec.json.decode(await request.body(), type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise HTTPException(
            400, f"The request cannot be read: {error}. Install the same release on both ends."
        ) from None


@router.get("/greeting", dependencies=[public()])
def greeting(request: Request) -> Response:
    return _json(_execution(request).greeting())


@router.post("/reports", dependencies=[for_attempts()])
async def reports(request: Request) -> Response:
    return _json(await run_in_threadpool(_execution(request).hear, await _body(request, assignments.Reports)))


@router.post("/calls", dependencies=[for_attempts()])
async def calls(request: Request) -> Response:
    answer = await run_in_threadpool(_execution(request).answer, await _body(request, assignments.Request))
    if answer is None:
        raise _refusal()
    return _json(answer)

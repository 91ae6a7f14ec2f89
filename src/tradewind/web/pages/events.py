"""Server-sent events that tell a page to look again. They carry no data."""

import asyncio
import time
from collections.abc import AsyncIterator

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from tradewind.model.errors import UnavailableError
from tradewind.services.views.changes import Changes
from tradewind.web.access import Action, Resource, Viewer
from tradewind.web.pages.common import ReadsDags

router = APIRouter()

_EVENT = "retry: 1000\ndata: look\n\n"
_POLL_SECONDS = 0.15
# After an event, so that a busy DAG does not have its pages made without a break.
_REST_SECONDS = 0.4
# With no change at all, since "3 min ago" and the length of a running task move by themselves.
_QUIET_SECONDS = 10
# Each holds descriptors and polls the database. A page that finds no room asks again by itself, at the quiet pace.
_MAX_STREAMS = 200
_NO_ROOM = f"retry: {_QUIET_SECONDS * 1000}\ndata: look\n\n"

_streams: set[Changes] = set()


async def _events(viewer: Viewer, dag_id: str | None) -> AsyncIterator[str]:
    if len(_streams) >= _MAX_STREAMS:
        yield _NO_ROOM
        return
    changes, current, due_at = Changes(viewer.installation), viewer, 0.0

    def has_news() -> bool:
        return changes.any_in([dag_id] if dag_id else current.visible_dag_ids()) or time.monotonic() > due_at

    def still_allowed() -> Viewer | None:
        again = current.again()
        return again if again and again.may(Action.READ, Resource.DAG, dag_id) else None

    _streams.add(changes)
    try:
        while True:
            if not await run_in_threadpool(has_news):
                await asyncio.sleep(_POLL_SECONDS)
                continue
            if not (allowed := await run_in_threadpool(still_allowed)):
                return
            current, due_at = allowed, time.monotonic() + _QUIET_SECONDS
            yield _EVENT
            await asyncio.sleep(_REST_SECONDS)
    except UnavailableError:
        # The browser connects again, and the page says meanwhile that it is out of date.
        return
    finally:
        _streams.remove(changes)
        changes.close()


def _stream(request: Request, viewer: Viewer, dag_id: str | None) -> Response:
    """A client that did not ask for a stream would wait for its end for ever, so it gets one event."""
    is_stream = "text/event-stream" in request.headers.get("Accept", "")
    return StreamingResponse(
        _events(viewer, dag_id) if is_stream else iter([_EVENT]),
        media_type="text/event-stream",
        headers={"X-Accel-Buffering": "no"},
    )


@router.get("/events")
def stream_events(request: Request, viewer: ReadsDags) -> Response:
    return _stream(request, viewer, None)


@router.get("/dags/{dag_id}/events")
def stream_dag_events(request: Request, viewer: ReadsDags, dag_id: str) -> Response:
    return _stream(request, viewer, dag_id)

"""Task logs. They are streamed, so that a large one is never in memory."""

import json
import re
from collections.abc import Iterator
from datetime import datetime

from fastapi import Response
from fastapi.responses import StreamingResponse

from tradewind.model.errors import UsageError
from tradewind.services import searches
from tradewind.services.log_parts import LogPart, log_part
from tradewind.web.access import Action, Resource, requires
from tradewind.web.api.instances import Key
from tradewind.web.api.routing import INSTANCE, Call, Json, route

_FRAGMENT_BYTES = 4 << 20
_TOKEN = re.compile(r"try-([0-9]{1,9})-at-([0-9]{1,18})")
_RECORD = re.compile(r"\[(\d{4}-\d\d-\d\dT[\d:.]+[+-]\d\d:\d\d)\] ([A-Z]+) - (.*)", re.DOTALL)
_TEXT, _LINES = "text/plain", "application/x-ndjson"


@route("GET", INSTANCE + "/logs/{try_number}", requires(Action.READ, Resource.TASK_LOG))
def get_log(call: Call, key: Key, try_number: int, full_content: bool = False, token: str | None = None) -> Response:
    """Get a try's log. As JSON it comes 4 MiB at a time, unless full_content is true; send the token for more."""
    info = searches.stored_instance(call.installation, key)
    form = _form(call)
    most = None if full_content or form else _FRAGMENT_BYTES
    part = log_part(call.installation, info.instance, try_number, _offset(token, try_number), most)
    onward = None if call.is_v2 and part.is_last else f"try-{try_number}-at-{part.end}"
    if form == _TEXT:
        content = part.pieces()
    elif form == _LINES:
        content = ("".join(json.dumps(each) + "\n" for each in _events(piece)) for piece in part.pieces())
    elif call.is_v2:
        content = _as_events(part, onward)
    else:
        content = _as_python_text(part, onward, info.attempts[-1].host if info.attempts else "")
    headers = {"Airflow-Continuation-Token": onward} if onward else None
    return StreamingResponse(content, media_type=form or "application/json", headers=headers)


def _form(call: Call) -> str | None:
    """None is JSON. Version 1 gives text to a client that takes anything."""
    accepted = call.request.headers.get("Accept", "")
    if "application/json" in accepted:
        return None
    return next((form for form in (_LINES, _TEXT) if form in accepted), call.pick(_TEXT, None))


def _offset(token: str | None, try_number: int) -> int:
    if not token:
        return 0
    if not (found := _TOKEN.fullmatch(token)) or int(found[1]) != try_number:
        raise UsageError("That token did not come with this try's log. Send the continuation_token as it was given.")
    return int(found[2])


def _events(piece: str) -> list[Json]:
    return [
        {"timestamp": found[1], "level": found[2].lower(), "event": found[3]}
        if (found := _RECORD.fullmatch(line)) and _is_instant(found[1])
        else {"event": line}
        for line in piece.removesuffix("\n").split("\n")
    ]


def _is_instant(text: str) -> bool:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return False
    return True


def _as_events(part: LogPart, token: str | None) -> Iterator[str]:
    yield f'{{"continuation_token": {json.dumps(token)}, "content": ['
    for number, piece in enumerate(part.pieces()):
        yield ("," if number else "") + json.dumps(_events(piece))[1:-1]
    yield "]}"


def _as_python_text(part: LogPart, token: str | None, host: str) -> Iterator[str]:
    """Version 1 gives the Python text of `[(host, log)]`, which clients read with `ast.literal_eval`."""

    def in_string(text: str) -> str:
        return json.dumps(text)[1:-1]

    yield f'{{"continuation_token": {json.dumps(token)}, "content": "' + in_string(f"[({host!r}, '")
    for piece in part.pieces():
        # With a double quote in it, `repr` always chooses single ones.
        yield in_string(repr('"' + piece)[2:-1])
    yield "')]\"}"

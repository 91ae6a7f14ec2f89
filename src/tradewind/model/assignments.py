"""Attempts that run where a leader may not see them, and what their machines and the installation say of them."""

import re
from datetime import datetime
from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from tradewind.model.calls import AnyCall
from tradewind.model.runs import Outcome, Run, TaskInstance, TaskKey
from tradewind.model.states import LIVE_TASK_STATES, TaskState

# Raised whenever a worker of one release could not work with the web server of another.
PROTOCOL = 1

_ATTEMPT_ID = r"^[0-9a-f]{32}\Z"
AttemptId = Annotated[str, Meta(pattern=_ATTEMPT_ID)]
is_attempt_id = re.compile(_ATTEMPT_ID).match


class Assignment(Struct, frozen=True):
    """With what is stored of its attempt and its task."""

    attempt_id: str
    queue: str | None
    token_digest: str | None
    key_digest: str | None
    claimed_at: datetime | None
    heard_at: datetime | None
    timeout_seconds: int
    has_outcome: bool
    host: str
    try_number: int
    # Set once the leader has recorded its end.
    ended_at: datetime | None
    state: TaskState | None
    key: TaskKey

    @property
    def is_wanted(self) -> bool:
        return self.ended_at is None and self.state in LIVE_TASK_STATES


class Sighting(Struct, frozen=True):
    queue: str
    host: str
    heard_at: datetime


class Greeting(Struct, frozen=True):
    """What a worker needs to know before it takes anything from the broker."""

    protocol: int
    namespace: str
    now: datetime | None = None


class Order(Struct, frozen=True):
    """All that a worker needs to run an attempt. Paths within the DAG folder are relative to it."""

    run: Run
    instance: TaskInstance
    fileloc: str
    # The digests of the file and of what it imports from the DAG folder, as the scheduler last read them.
    sources: dict[str, str]
    libraries: tuple[str, ...]


class LogPart(Struct, frozen=True):
    offset: Annotated[int, Meta(ge=0)]
    data: Annotated[bytes, Meta(max_length=1 << 20)]
    is_last: bool = False


class Report(Struct, omit_defaults=True):
    """Each counts as a heartbeat, and may be sent again."""

    attempt_id: AttemptId
    # A secret that the worker makes up for this one claim. From the claim on, nothing else acts for the attempt.
    key: str = ""
    # The token from the broker, which makes this a claim.
    token: str | None = None
    log: LogPart | None = None
    xcoms: dict[str, str] = {}
    outcome: Outcome | None = None
    # The process has exited and this is the last of its log, so the key is to die.
    lets_go: bool = False


class Reports(Struct):
    host: Annotated[str, Meta(max_length=255, pattern=r"^[^\x00]*\Z")]
    reports: list[Report]


class Standing(StrEnum):
    WANTED = "wanted"
    # It was cleared, marked or given up with its run, or its end is recorded.
    UNWANTED = "unwanted"
    # The sender does not hold it, or no longer.
    REFUSED = "refused"


class Reply(Struct, omit_defaults=True):
    standing: Standing
    # How long after this report the attempt may be given up for lost.
    timeout_seconds: int = 0
    order: Order | None = None
    # How much of its log is stored. None if none was sent, or it could not be stored.
    logged_bytes: int | None = None


class Request(Struct):
    """A task's question, passed on by its worker."""

    attempt_id: AttemptId
    key: str
    call: AnyCall

"""The slim records that overviews are made of, where whole ones would cost too much."""

from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from tradewind.model.runs import Result
from tradewind.model.secret_marks import starred
from tradewind.model.states import RunState, RunType


class DagLabels(Struct, frozen=True):
    """The part of a DagSpec by which a person finds the DAG."""

    display_name: str | None = None
    description: str | None = None
    owners: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()


class DagStanding(NamedTuple):
    dag_id: str
    version: str
    paused: bool
    # Of the run that was due last.
    latest_state: RunState | None


class RunBrief(NamedTuple):
    run_id: str
    run_type: RunType
    state: RunState
    # Its logical date, or else when it was due.
    date: datetime
    started_at: datetime | None
    ended_at: datetime | None
    dag_version: str


class AttemptBrief(NamedTuple):
    task_id: str
    map_index: int
    try_number: int
    host: str
    started_at: datetime
    ended_at: datetime | None
    result: Result | None
    reason: str | None


class XComBrief(NamedTuple):
    key: str
    # The start of its JSON text, and the length of the whole.
    start: str
    length: int
    written_at: datetime

    @property
    def shown(self) -> str:
        return starred(self.start)

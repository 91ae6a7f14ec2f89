"""Attempts that run where a leader may not see them."""

import uuid
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import asdict
from sqlalchemy import Connection, bindparam, delete, insert, select, update

from tradewind.model.assignments import Assignment, Sighting
from tradewind.model.runs import Outcome, Run, TaskInstance, TaskKey
from tradewind.store.assignment_tables import assignment, broker_namespace, queue_sighting
from tradewind.store.statements import chunks, execute_for_each, records, select_records, update_by_key
from tradewind.store.tables import TASK_KEY, attempt, dag_file, run, task_instance

_AMONG = assignment.c.attempt_id.in_(bindparam("ids", expanding=True))
_WITH_TASKS = assignment.join(attempt).join(task_instance)
_ALL = select(
    *(assignment.c[name] for name in Assignment.__struct_fields__[:7]),
    assignment.c.outcome.is_not(None),
    attempt.c.host,
    attempt.c.try_number,
    attempt.c.ended_at,
    task_instance.c.state,
    *(attempt.c[name] for name in TASK_KEY),
).select_from(_WITH_TASKS)
_SOME = _ALL.where(_AMONG)
_WORK = (
    select(
        *(assignment.c[name] for name in ("attempt_id", "fileloc", "dags_folder")),
        dag_file.c.sources,
        dag_file.c.libraries,
        *(run.c[name] for name in Run.__struct_fields__),
        *(task_instance.c[name] for name in TaskInstance.__struct_fields__),
    )
    .select_from(_WITH_TASKS.join(run).outerjoin(dag_file, dag_file.c.path == assignment.c.fileloc))
    .where(_AMONG)
)
_IS_NEWS = assignment.c.is_news == True  # noqa: E712
_NEWS = select(assignment.c.attempt_id, assignment.c.claimed_at, assignment.c.outcome).where(_IS_NEWS)
_TAKE_NEWS = update(assignment).where(_IS_NEWS).values(is_news=False, outcome=None)
_ADD, _SAVE, _SAVE_ATTEMPT = insert(assignment), update_by_key(assignment), update_by_key(attempt)
_HEAR = update(assignment).where(_AMONG).values(heard_at=bindparam("now"))
_LET_GO = update(assignment).where(_AMONG).values(key_digest=None)
_REMOVE = delete(assignment).where(_AMONG)


class NewAssignment(NamedTuple):
    attempt_id: str
    fileloc: str
    dags_folder: str
    timeout_seconds: int
    queue: str | None = None
    token_digest: str | None = None
    claimed_at: datetime | None = None
    heard_at: datetime | None = None


class Work(NamedTuple):
    fileloc: str
    dags_folder: str
    sources: dict[str, str]
    libraries: tuple[str, ...]
    run: Run
    instance: TaskInstance


class News(NamedTuple):
    attempt_id: str
    claimed_at: datetime
    outcome: Outcome | None


class Assignments:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(self, added: Iterable[NewAssignment]) -> None:
        execute_for_each(self._connection, _ADD, [{**each._asdict(), "is_news": False} for each in added])

    def find(self, attempt_ids: Collection[str] | None = None) -> dict[str, Assignment]:
        if attempt_ids is None:
            rows = list(self._connection.execute(_ALL))
        else:
            rows = [row for some in chunks(attempt_ids) for row in self._connection.execute(_SOME, {"ids": some})]
        names = Assignment.__struct_fields__[:-1]
        return {row[0]: Assignment(**dict(zip(names, row, strict=False)), key=TaskKey(*row[-4:])) for row in rows}

    def work(self, attempt_ids: Collection[str]) -> dict[str, Work]:
        found, run_fields = {}, Run.__struct_fields__
        for some in chunks(attempt_ids):
            for attempt_id, fileloc, folder, sources, libraries, *rest in self._connection.execute(
                _WORK, {"ids": some}
            ):
                of_run = Run(**dict(zip(run_fields, rest, strict=False)))
                task = TaskInstance(**dict(zip(TaskInstance.__struct_fields__, rest[len(run_fields) :], strict=True)))
                found[attempt_id] = Work(fileloc, folder, sources or {}, libraries or (), of_run, task)
        return found

    def claim(self, key_digests: Mapping[str, str], host: str, now: datetime) -> None:
        claims = [
            {"key_attempt_id": attempt_id, "key_digest": digest, "claimed_at": now, "is_news": True}
            for attempt_id, digest in key_digests.items()
        ]
        execute_for_each(self._connection, _SAVE, claims)
        starts = [{"key_id": attempt_id, "host": host, "started_at": now} for attempt_id in key_digests]
        execute_for_each(self._connection, _SAVE_ATTEMPT, starts)

    def hear(self, attempt_ids: Collection[str], now: datetime) -> None:
        for some in chunks(attempt_ids):
            self._connection.execute(_HEAR, {"ids": some, "now": now})

    def end(self, outcomes: Mapping[str, Outcome]) -> None:
        ends = [{"key_attempt_id": key, "outcome": outcome, "is_news": True} for key, outcome in outcomes.items()]
        execute_for_each(self._connection, _SAVE, ends)

    def let_go(self, attempt_ids: Collection[str]) -> None:
        for some in chunks(attempt_ids):
            self._connection.execute(_LET_GO, {"ids": some})

    def take_news(self) -> list[News]:
        """For the leader, in the transaction that records them."""
        news = [News(*row) for row in self._connection.execute(_NEWS)]
        if news:
            self._connection.execute(_TAKE_NEWS)
        return news

    def remove(self, attempt_ids: Collection[str]) -> None:
        for some in chunks(attempt_ids):
            self._connection.execute(_REMOVE, {"ids": some})

    def sighting(self, queue: str) -> Sighting | None:
        query = select_records(queue_sighting, Sighting).where(queue_sighting.c.queue == queue)
        return next(iter(records(self._connection, Sighting, query)), None)

    def save_sightings(self, sightings: Iterable[Sighting]) -> None:
        for sighting in sightings:
            self._connection.execute(delete(queue_sighting).where(queue_sighting.c.queue == sighting.queue))
            self._connection.execute(insert(queue_sighting), asdict(sighting))

    def namespace(self) -> str | None:
        name: str | None = self._connection.scalar(select(broker_namespace.c.name))
        return name

    def ensure_namespace(self) -> str:
        if (name := self.namespace()) is None:
            name = uuid.uuid4().hex[:16]
            self._connection.execute(insert(broker_namespace), {"name": name})
        return name

"""Reads a batch of one DAG's runs, with all that belongs to them."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

import sqlalchemy as sa
from msgspec.structs import replace

from tradewind.migrate.airflow import tasks
from tradewind.migrate.airflow.database import Query, Row, View, instant, instant_or_none
from tradewind.migrate.airflow.events import Events
from tradewind.migrate.airflow.job import Job, digest_of
from tradewind.migrate.airflow.values import json_object, json_text
from tradewind.model.access import AuditEntry
from tradewind.model.dag_spec import DagSpec, TaskSpec
from tradewind.model.mapping import Expansion, FixedLength
from tradewind.model.runs import NOT_MAPPED, RETURN_VALUE_KEY, Run, TaskInstance, TaskKey
from tradewind.model.states import FINISHED_RUN_STATES, Dialect, RunState, RunType, TaskState
from tradewind.store.imports import PastRun, PastXCom

COLUMNS = (
    "id run_id run_type state logical_date data_interval_start data_interval_end run_after conf queued_at start_date "
    "end_date log_template_id partition_key partition_date"
)
AUTOMATIC = [RunType.SCHEDULED.value, RunType.BACKFILL.value]
_SKIPS_KEY = "skipmixin_key"
_BYTES_PER_ROW = 16_384


@dataclass
class Found:
    """One of Airflow's runs."""

    row: Row
    # Changes when its rows do.
    digest: str
    # How much there is to write, in rows.
    weight: int
    past: PastRun = field(init=False)
    # The DAG with the tasks that the run had.
    spec: DagSpec = field(init=False)
    # By this import. Otherwise a try of it may have gone on here since, in the same log.
    is_written: bool = False
    leftovers: Counter[tuple[str, str]] = field(default_factory=Counter)

    def leave(self, what: str, why: str) -> None:
        self.leftovers[what, why] += 1


class RunReader:
    def __init__(self, job: Job, view: View, spec: DagSpec, events: Events) -> None:
        self._job, self._view, self._spec, self._events = job, view, spec, events
        self._dag_id = spec.dag_id
        self._tasks = {task.task_id: task for task in spec.tasks}

    def survey(self, rows: list[Row]) -> list[Found]:
        """Far cheaper than reading them, so that an import which is repeated is quick."""
        view, run_ids = self._view, [row.run_id for row in rows]
        instance, count, latest = view["task_instance"], sa.func.count(), sa.func.max
        changed_at = [latest(instance[name]) for name in ("end_date", "start_date", "updated_at") if instance.has(name)]
        summaries: dict[str, list[Any]] = defaultdict(list)
        weights: Counter[str] = Counter()
        for run_id, *summary in view.rows(
            sa.select(instance["run_id"], count, instance["state"], sa.func.sum(instance["try_number"]), *changed_at)
            .where(instance["dag_id"] == self._dag_id, instance["run_id"].in_(run_ids))
            .group_by(instance["run_id"], instance["state"])
        ):
            summaries[run_id].append(summary)
            weights[run_id] += summary[0]
        for run_id, *summary in view.rows(
            self._of_xcoms(run_ids, count, latest(view["xcom"]["timestamp"]), by_run=True)
        ):
            summaries[run_id].append(summary)
            weights[run_id] += summary[0]
        for run_id, *note in self._notes(rows):
            summaries[run_id].append(note)
        return [
            Found(row, digest_of([tuple(row), sorted(map(digest_of, summaries[row.run_id]))]), 1 + weights[row.run_id])
            for row in rows
        ]

    def weigh_values(self, runs: list[Found]) -> None:
        by_id, value = {each.row.run_id: each for each in runs}, self._view["xcom"]["value"]
        is_jsonb = self._view.dialect is Dialect.AIRFLOW_3 and self._view.connection.dialect.name == "postgresql"
        size = sa.func.sum(sa.func.length(sa.cast(value, sa.Text) if is_jsonb else value))
        for run_id, length in self._view.rows(self._of_xcoms(list(by_id), size, by_run=True)) if runs else ():
            by_id[run_id].weight += int(length or 0) // _BYTES_PER_ROW

    def _of_xcoms(self, run_ids: list[str], *columns: sa.ColumnElement[Any], by_run: bool = False) -> Query:
        xcom, run = self._view["xcom"], self._view["dag_run"]
        if xcom.has("dag_run_id"):
            belongs = xcom["dag_run_id"] == run["id"]
        else:
            belongs = (xcom["dag_id"] == run["dag_id"]) & (xcom["logical_date"] == run["logical_date"])
        query = sa.select(run["run_id"], *columns).select_from(run.clause.join(xcom.clause, belongs))
        query = query.where(run["dag_id"] == self._dag_id, run["run_id"].in_(run_ids))
        return query.group_by(run["run_id"]) if by_run else query

    def _notes(self, rows: list[Row]) -> list[tuple[str, str, str, datetime]]:
        """The run's id, what the note is on, its text and its time."""
        view, run_ids = self._view, {row.id: row.run_id for row in rows}
        notes = [
            (run_ids[row.dag_run_id], run_ids[row.dag_run_id], row.content, instant(row.updated_at))
            for row in view.find("dag_run_note", "dag_run_id content updated_at", dag_run_id=list(run_ids))
        ]
        if view.has("task_instance_note"):
            note, instance = view["task_instance_note"], view["task_instance"]
            owner = instance if note.has("ti_id") else note
            query = sa.select(*owner.columns("run_id task_id map_index"), *note.columns("content updated_at"))
            query = query.where(owner["dag_id"] == self._dag_id, owner["run_id"].in_(list(run_ids.values())))
            for row in view.rows(query.where(note["ti_id"] == instance["id"]) if note.has("ti_id") else query):
                index = "" if row.map_index == NOT_MAPPED else f"[{row.map_index}]"
                notes.append((row.run_id, f"{row.run_id} {row.task_id}{index}", row.content, instant(row.updated_at)))
        return [each for each in notes if each[2]]

    def read(self, runs: list[Found]) -> None:
        view, by_id = self._view, {each.row.run_id: each for each in runs}
        of_these: dict[str, Any] = {"dag_id": self._dag_id, "run_id": list(by_id)}
        for each in runs:
            each.past = PastRun(self._run(each))
        instances: dict[TaskKey, TaskInstance] = {}
        operators: dict[str, str] = {}
        for row in view.find("task_instance", tasks.COLUMNS, **of_these):
            found = by_id[row.run_id]
            task = self._tasks.get(row.task_id)
            instance = tasks.instance_of(self._job, view, found.past.run, row, task, found.leave)
            instances[instance.key], operators[row.task_id] = instance, row.custom_operator_name or row.operator or ""
            found.past.instances.append(instance)
            if instance.try_number and instance.started_at and instance.state:
                found.past.tries.append(tasks.try_of(instance.key, instance.try_number, row, instance.started_at))
        taken = {past.id for each in runs for past in each.past.tries}
        for row in view.find("task_instance_history", tasks.TRY_COLUMNS, **of_these):
            if (key := tasks.key_of(self._dag_id, row)) in instances and row.start_date:
                earlier = tasks.try_of(key, row.try_number, row, instant(row.start_date))
                if earlier.id not in taken:
                    taken.add(earlier.id)
                    by_id[row.run_id].past.tries.append(earlier)
        self._read_values(by_id, instances)
        for run_id, target, text, at in self._notes([each.row for each in runs]):
            note = AuditEntry(at=at, username="", event="note", target=target, dag_id=self._dag_id, detail=text)
            by_id[run_id].past.notes.append(note)
        consumed = self._events.consumed_by([each.row.id for each in runs])
        specs: dict[frozenset[tuple[str, bool]], DagSpec] = {}
        for each in runs:
            each.past.event_ids = consumed.get(each.row.id, [])
            strangers = frozenset(self._strangers(each.past.instances))
            if strangers not in specs:
                specs[strangers] = self._spec_with(strangers, operators)
            each.spec = specs[strangers]

    def _run(self, found: Found) -> Run:
        row, dialect = found.row, self._view.dialect
        run_type = RunType(row.run_type) if row.run_type in list(RunType) else RunType.MANUAL
        state = RunState(row.state) if row.state in list(RunState) else RunState.FAILED
        logical_date, interval_end = instant_or_none(row.logical_date), instant_or_none(row.data_interval_end)
        is_automatic = row.run_type in AUTOMATIC
        run_after = instant(row.run_after or (is_automatic and row.data_interval_end) or row.logical_date)
        conf = json_object(row.conf)
        if conf is None:
            found.leave("confs of runs", "not plain JSON; such a run that is unfinished is marked as failed")
        is_backfill_of_2 = run_type is RunType.BACKFILL and dialect is Dialect.AIRFLOW_2
        if state not in FINISHED_RUN_STATES and (conf is None or is_backfill_of_2):
            state = RunState.FAILED
            if is_backfill_of_2:
                found.leave("unfinished backfill runs", "marked as failed, as only their command would go on with them")
        started_at = instant_or_none(row.start_date)
        return Run(
            dag_id=self._dag_id,
            run_id=row.run_id,
            run_type=run_type,
            state=state,
            logical_date=logical_date,
            interval_start=instant_or_none(row.data_interval_start),
            interval_end=interval_end,
            run_after=run_after,
            conf=conf or {},
            dialect=dialect,
            dag_version="",
            queued_at=instant_or_none(row.queued_at) or started_at or run_after,
            started_at=None if state is RunState.QUEUED else started_at or run_after,
            ended_at=(instant_or_none(row.end_date) or started_at or run_after)
            if state in FINISHED_RUN_STATES
            else None,
            partition_key=row.partition_key,
            partition_date=instant_or_none(row.partition_date),
        )

    def _read_values(self, by_id: dict[str, Found], instances: dict[TaskKey, TaskInstance]) -> None:
        view, of_these = self._view, {"dag_id": self._dag_id, "run_id": list(by_id)}
        for instance in instances.values():
            if instance.map_index != NOT_MAPPED and instance.state is TaskState.SUCCESS:
                instance.output_length = 0
        for row in view.find("task_map", "run_id task_id map_index length", **of_these):
            if (owner := instances.get(tasks.key_of(self._dag_id, row))) and owner.map_index == NOT_MAPPED:
                owner.output_length = row.length
        for row in view.rows(
            self._of_xcoms(list(by_id), *view["xcom"].columns("task_id map_index key value timestamp"))
        ):
            found, owner = by_id[row.run_id], instances.get(tasks.key_of(self._dag_id, row))
            leave = partial(found.leave, "XComs")
            if owner is None:
                leave("their task instance is gone")
            elif (text := json_text(row.value)) is None:
                leave("a pickled object, or not JSON")
            elif row.key == _SKIPS_KEY:
                owner.skips = self._skips(owner.task_id, json.loads(text))
            else:
                found.past.xcoms.append(PastXCom(owner.key, row.key, text, instant(row.timestamp)))
                if row.key == RETURN_VALUE_KEY and owner.map_index != NOT_MAPPED:
                    owner.output_length = 1
        for row in view.find("task_state_store", "run_id task_id map_index key value expires_at", **of_these):
            if (key := tasks.key_of(self._dag_id, row)) in instances and (text := json_text(row.value)):
                by_id[row.run_id].past.kept_state.append((key, row.key, text, instant_or_none(row.expires_at)))

    def _skips(self, task_id: str, choice: Any) -> tuple[str, ...]:
        """A branch keeps its choice in an XCom, so that a task which it left out is skipped again when cleared."""
        if not isinstance(choice, dict):
            return ()
        skipped = {each for each in choice.get("skipped", ()) if isinstance(each, str)}
        if "followed" in choice:
            after = (task.task_id for task in self._spec.tasks if task_id in task.upstream and not task.is_teardown)
            skipped.update(each for each in after if each not in choice["followed"])
        return tuple(sorted(skipped))

    def _strangers(self, instances: list[TaskInstance]) -> Iterable[tuple[str, bool]]:
        """The tasks that the DAG no longer has, or no longer maps, and whether each was mapped."""
        for each in instances:
            task, is_mapped = self._tasks.get(each.task_id), each.map_index != NOT_MAPPED
            if task is None or (is_mapped and not task.expansion):
                yield each.task_id, is_mapped

    def _spec_with(self, strangers: frozenset[tuple[str, bool]], operators: dict[str, str]) -> DagSpec:
        if not strangers:
            return self._spec
        shown = dict(self._tasks)
        for task_id, is_mapped in sorted(strangers):
            task = shown.get(task_id) or TaskSpec(task_id, operators[task_id])
            shown[task_id] = replace(task, expansion=Expansion(FixedLength(1))) if is_mapped else task
        return replace(self._spec, tasks=tuple(shown.values()))

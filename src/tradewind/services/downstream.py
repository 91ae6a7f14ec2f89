"""A backfill carried on through the DAGs that depend on its DAG, each after those that it depends on."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from tradewind.engine.asset_queue import topics_awaited_by, topics_of, topics_updated_by
from tradewind.model.backfills import BackfillOrder, Reprocess
from tradewind.model.calls import PullXComs
from tradewind.model.dag_spec import TaskSpec
from tradewind.model.links import TRIGGERED_RUN_KEY, TaskLink
from tradewind.model.runs import Run
from tradewind.model.timing import Interval, PlannedRun, after
from tradewind.model.words import listed
from tradewind.schedules.instants import MICROSECOND
from tradewind.services import backfill_plans, lookup
from tradewind.services.backfill_plans import NoDates, Plan
from tradewind.services.backfill_ranges import on_own_tick
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag


class Tie(NamedTuple):
    kind: Literal["asset", "sensor", "trigger"]
    upstream_id: str
    # The sensor, or the task upstream that triggers.
    task: TaskSpec | None = None


class Step(NamedTuple):
    dag_id: str
    # How it depends on those before it, in words.
    how: str
    # None where it has nothing to run, or that cannot be told yet; `note` then says which.
    plan: Plan | None
    note: str = ""


class Chain:
    """A DAG's dates follow from what those before it did, so each step is planned only when its turn comes."""

    def __init__(self, installation: Installation, first: Plan) -> None:
        self._installation = installation
        self._dags = {dag.dag_id: dag for dag in lookup.list_dags(installation).dags} | {first.dag.dag_id: first.dag}
        self._first_order, self._first_id = first.order, first.dag.dag_id
        self._ties: dict[str, list[Tie]] = {}
        self.dag_ids = self._in_order(first.dag.dag_id)
        self.first = first._replace(order=replace(first.order, carried_to=self._carried_from(first.dag.dag_id)))
        self._plans = {first.dag.dag_id: self.first}

    def _in_order(self, first_id: str) -> list[str]:
        """Depth first. A tie that leads back, as from a DAG that waits for its own last run, is not followed."""
        ended: list[str] = []
        path = {first_id: self._ties_from(first_id)}
        while path:
            dag_id = next(reversed(path))
            below, tie = next(path[dag_id], (None, None))
            if below is None or tie is None:
                ended.append(path.popitem()[0])
            elif below not in path:
                if below not in self._ties:
                    path[below] = self._ties_from(below)
                self._ties.setdefault(below, []).append(tie)
        return ended[::-1]

    def _ties_from(self, dag_id: str) -> Iterator[tuple[str, Tie]]:
        chosen = self._first_order.task_ids if dag_id == self._first_id else None
        tasks = [task for task in self._dags[dag_id].spec.tasks if chosen is None or task.task_id in chosen]
        updated = topics_updated_by(tasks)
        for task in tasks:
            if task.link and task.link.kind == "trigger" and task.link.dag_id in self._dags:
                yield task.link.dag_id, Tie("trigger", dag_id, task)
        for other_id, other in sorted(self._dags.items(), reverse=True):
            if updated & topics_awaited_by(other.spec.asset_condition):
                yield other_id, Tie("asset", dag_id)
            for task in other.spec.tasks:
                if task.link and _senses(task.link, dag_id, chosen):
                    yield other_id, Tie("sensor", dag_id, task)

    def _carried_from(self, dag_id: str) -> tuple[str, ...]:
        return tuple(sorted(below for below, ties in self._ties.items() if Tie("asset", dag_id) in ties))

    def steps(self, *, is_rehearsal: bool) -> Iterator[Step]:
        """Those after the first. Unless it is a rehearsal, each has to be carried out before the next is asked for."""
        unknown: set[str] = set()
        for dag_id in self.dag_ids[1:]:
            ties = self._ties[dag_id]
            how = listed(sorted({f"{tie.upstream_id} by {tie.kind}" for tie in ties}))
            if is_rehearsal and any(tie.kind == "trigger" or tie.upstream_id in unknown for tie in ties):
                unknown.add(dag_id)
                yield Step(
                    dag_id, how, None, "Its runs follow from those that a task triggers, so they are not known yet."
                )
                continue
            try:
                self._plans[dag_id] = self._plan(self._dags[dag_id], is_rehearsal)
            except NoDates as none:
                yield Step(dag_id, how, None, str(none))
            else:
                yield Step(dag_id, how, self._plans[dag_id])

    def _plan(self, dag: KnownDag, is_rehearsal: bool) -> Plan:
        ties = [tie for tie in self._ties[dag.dag_id] if tie.upstream_id in self._plans]
        first, by_asset = self._first_order, sorted({tie.upstream_id for tie in ties if tie.kind == "asset"})
        order = BackfillOrder(
            start=first.start,
            end=first.end,
            reprocess=first.reprocess,
            continue_on_failure=first.continue_on_failure,
            disable_retry=first.disable_retry,
            max_active_runs=first.max_active_runs,
            carried_to=self._carried_from(dag.dag_id),
            fed_by=tuple(by_asset),
        )
        if triggers := [tie for tie in ties if tie.kind == "trigger"]:
            # The tasks upstream have made or reset these runs. To clear them now would run them twice.
            is_afresh = first.reprocess not in (Reprocess.FAILED_TASKS, Reprocess.MISSING)
            order = replace(order, reprocess=Reprocess.UNFINISHED_TASKS) if is_afresh else order
            order = _for_runs(order, self._triggered_runs(dag, triggers), "No task triggered a dated run of it.")
        elif ties and dag.timing.is_periodic:
            order = self._over_own_ticks(dag, order, ties)
        elif by_asset:
            owed = [run for upstream_id in by_asset for run in self._owed_runs(dag, upstream_id, is_rehearsal)]
            order = _for_runs(order, owed, "It has already been given every update of those dates.")
        else:
            raise NoDates("It has no schedule, so there are no periods to run." if ties else "Nothing before it ran.")
        return backfill_plans.plan(self._installation, dag, order)

    def _over_own_ticks(self, dag: KnownDag, order: BackfillOrder, ties: list[Tie]) -> BackfillOrder:
        bounds: list[datetime] = []
        for tie in ties:
            dates = self._plans[tie.upstream_id].dates
            link = tie.task and tie.task.link
            if link and link.date == "offset":
                bounds += [after(run.logical_date, link.offset_seconds) for run in (dates[0], dates[-1])]
            else:
                # Nothing says which of its runs needs which, so it runs those that are dated as far as these reach.
                first, last = sorted((dates[0], dates[-1]), key=lambda run: run.logical_date)
                length = last.interval.end - last.interval.start
                bounds += [first.logical_date, max(last.logical_date, last.logical_date + length - MICROSECOND)]
        start = on_own_tick(self._installation, dag, min(bounds))
        end = min(max(bounds), datetime.now(UTC))
        if start > end:
            raise NoDates("None of its runs falls on those dates.")
        return replace(order, start=start, end=end)

    def _triggered_runs(self, dag: KnownDag, ties: list[Tie]) -> list[PlannedRun]:
        found: list[Run | None] = []
        for tie in ties:
            sources = backfill_plans.runs_by_date(self._installation, self._plans[tie.upstream_id]).values()
            task_ids = (tie.task.task_id,) if tie.task else None
            with self._installation.store.read() as transaction:
                for source in sources:
                    xcoms = transaction.xcoms.pull(PullXComs(source.dag_id, source.run_id, TRIGGERED_RUN_KEY, task_ids))
                    found += [transaction.runs.with_id(dag.dag_id, str(msgspec.json.decode(x.json))) for x in xcoms]
        now = datetime.now(UTC)
        return [
            PlannedRun(date, Interval(run.interval_start or date, run.interval_end or date), run.run_after)
            for run in found
            if run and (date := run.logical_date) and date <= now
        ]

    def _owed_runs(self, dag: KnownDag, upstream_id: str, is_rehearsal: bool) -> Iterator[PlannedRun]:
        """A run for each date upstream, unless the scheduler has already been given that date's updates."""
        plan, topics = self._plans[upstream_id], topics_awaited_by(dag.spec.asset_condition)
        previews = backfill_plans.preview(self._installation, plan)
        with self._installation.store.read() as transaction:
            for each in previews:
                events = transaction.assets.withheld(each.existing, dag.dag_id) if each.existing else []
                if (
                    (is_rehearsal and not each.is_kept)
                    or any(topics_of(event) & topics for event in events)
                    or transaction.runs.dated(dag.dag_id, each.planned.logical_date)
                ):
                    yield replace(each.planned, run_id=None)


def _senses(link: TaskLink, dag_id: str, chosen: tuple[str, ...] | None) -> bool:
    is_about_chosen = chosen is None or not link.task_ids or not set(chosen).isdisjoint(link.task_ids)
    return link.kind == "sensor" and link.dag_id == dag_id and is_about_chosen


def _for_runs(order: BackfillOrder, runs: list[PlannedRun], if_none: str) -> BackfillOrder:
    by_date = {run.logical_date: run for run in runs}
    if not by_date:
        raise NoDates(if_none)
    in_order = tuple(by_date[date] for date in sorted(by_date))
    return replace(order, start=min(by_date), end=max(by_date), custom_runs=in_order)

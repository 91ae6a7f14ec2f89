"""Dataset and asset events, and which of them each consumer still waits with."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import sqlalchemy as sa

from tradewind.engine.asset_queue import topics_awaited_by, topics_of
from tradewind.migrate.airflow.database import Row, View, instant, instant_or_none
from tradewind.migrate.airflow.job import Job, digest_of
from tradewind.migrate.airflow.values import json_object
from tradewind.model.assets import AssetEvent
from tradewind.model.dag_spec import DagSpec
from tradewind.model.runs import NOT_MAPPED
from tradewind.model.states import RunType
from tradewind.store.statements import chunks

_COLUMNS = "id extra source_dag_id source_run_id source_task_id source_map_index timestamp partition_key"
_TRIGGERED = [RunType.DATASET_TRIGGERED.value, RunType.ASSET_TRIGGERED.value]


class Events:
    def __init__(self, job: Job, view: View) -> None:
        self._job, self._view = job, view
        self._exist = view.has("asset_event")

    def bring_all(self) -> None:
        for page in self._pages():
            self._bring(page, is_counted=True)

    def latest_id(self) -> int:
        return (
            int(self._view.scalar(sa.select(sa.func.max(self._view["asset_event"]["id"]))) or 0) if self._exist else 0
        )

    def consumed_by(self, airflow_run_ids: list[int]) -> dict[int, list[str]]:
        """Also brings those of the events that are newer than the first pass over them."""
        uses = self._view.find("dagrun_asset_event", "dag_run_id event_id", dag_run_id=airflow_run_ids)
        events: dict[int, AssetEvent] = {}
        for some in chunks({use.event_id for use in uses}):
            for page in self._pages(self._view["asset_event"]["id"].in_(some)):
                events |= self._bring(page)
        found = defaultdict(list)
        for use in uses:
            if use.event_id in events:
                found[use.dag_run_id].append(events[use.event_id].id)
        return found

    def queued_for(self, dag_id: str) -> list[str]:
        """Airflow notes only which assets were updated, and finds their events by time as it makes the run."""
        view, found = self._view, []
        for queued in view.find("asset_dag_run_queue", "asset_id", target_dag_id=dag_id):
            event, run = view["asset_event"], view["dag_run"]
            date = run["run_after" if run.has("run_after") else "logical_date"]
            last_run = sa.select(sa.func.max(date)).where(run["dag_id"] == dag_id, run["run_type"].in_(_TRIGGERED))
            since = view.scalar(last_run) or self._subscribed_at(dag_id)
            of_asset = event["asset_id"] == queued.asset_id
            latest = sa.select(sa.func.max(event["id"])).where(of_asset)
            is_new = (event["timestamp"] > since) | (event["id"] == view.scalar(latest)) if since else sa.true()
            found += [each.id for each in self._unconsumed(dag_id, of_asset & is_new)]
        return found

    def queued_uris(self, dag_id: str) -> list[str]:
        queued = [row.asset_id for row in self._view.find("asset_dag_run_queue", "asset_id", target_dag_id=dag_id)]
        return [row.uri for row in self._view.find("asset", "uri", id=queued)] if queued else []

    def _subscribed_at(self, dag_id: str) -> Any:
        rows = self._view.find("dag_schedule_asset_reference", "created_at", dag_id=dag_id)
        return min((row.created_at for row in rows), default=None)

    def missed_by(self, spec: DagSpec, after_id: int) -> list[str]:
        """Those that the DAG is scheduled on, and that no run of it has had in Airflow."""
        topics = topics_awaited_by(spec.asset_condition)
        if not (topics and self._exist):
            return []
        later = self._unconsumed(spec.dag_id, self._view["asset_event"]["id"] > after_id)
        return [event.id for event in later if topics_of(event) & topics]

    def _unconsumed(self, dag_id: str, condition: sa.ColumnElement[bool]) -> Iterator[AssetEvent]:
        use, run = self._view["dagrun_asset_event"], self._view["dag_run"]
        for page in self._pages(condition):
            query = sa.select(use["event_id"]).where(use["dag_run_id"] == run["id"], run["dag_id"] == dag_id)
            consumed = {
                row.event_id for row in self._view.rows(query.where(use["event_id"].in_([row.id for row in page])))
            }
            yield from (event for number, event in self._bring(page).items() if number not in consumed)

    def _pages(self, *conditions: sa.ColumnElement[bool]) -> Iterator[list[Row]]:
        if not self._exist:
            return iter(())
        event, asset, run = (self._view[name] for name in ("asset_event", "asset", "dag_run"))
        is_source = (run["dag_id"] == event["source_dag_id"]) & (run["run_id"] == event["source_run_id"])
        joined = event.clause.join(asset.clause, asset["id"] == event["asset_id"]).outerjoin(run.clause, is_source)
        columns = (
            *event.columns(_COLUMNS),
            *asset.columns("name uri"),
            *run.columns("data_interval_start data_interval_end"),
        )
        return self._view.pages(sa.select(*columns).select_from(joined).where(*conditions), event["id"])

    def _bring(self, page: list[Row], *, is_counted: bool = False) -> dict[int, AssetEvent]:
        """By Airflow's id."""
        aliases = self._aliases([row.id for row in page])
        events = {row.id: _event(row, aliases.get(row.id, ())) for row in page}
        job, ids = self._job, [event.id for event in events.values()]
        with job.installation.store.read() as transaction:
            known = transaction.imports.known_events(ids)
        if len(known) < len(ids) and not job.is_dry:
            with job.step() as transaction:
                transaction.assets.add_events([event for event in events.values() if event.id not in known])
        if is_counted or not job.is_dry:
            job.report.brought["asset events"] += len(ids) - len(known)
        if is_counted:
            job.report.unchanged["asset events"] += len(known)
        return events

    def _aliases(self, event_ids: list[int]) -> dict[int, list[str]]:
        links = self._view.find("asset_alias_asset_event", "alias_id event_id", event_id=event_ids)
        rows = self._view.find("asset_alias", "id name", id=list({link.alias_id for link in links})) if links else []
        names, found = {row.id: row.name for row in rows}, defaultdict(list)
        for link in links:
            found[link.event_id].append(names[link.alias_id])
        return found


def _event(row: Row, aliases: Collection[str]) -> AssetEvent:
    return AssetEvent(
        # Not Airflow's number alone, which another installation has too.
        id=digest_of([row.id, row.uri, instant(row.timestamp)]),
        name=(row.name or row.uri)[:1500],
        uri=row.uri,
        extra=json_object(row.extra) or {},
        aliases=tuple(sorted(aliases)),
        timestamp=instant(row.timestamp),
        source_dag_id=row.source_dag_id or "",
        source_run_id=row.source_run_id or "",
        source_task_id=row.source_task_id or "",
        source_map_index=NOT_MAPPED if row.source_map_index is None else row.source_map_index,
        source_interval_start=instant_or_none(row.data_interval_start),
        source_interval_end=instant_or_none(row.data_interval_end),
        partition_key=row.partition_key,
    )

"""The updates of assets: reading them, and reporting one from outside any task."""

import uuid
from collections.abc import Container
from datetime import UTC, datetime
from typing import Any, NamedTuple

from tradewind.engine.asset_queue import topic_of, topics_of
from tradewind.model.assets import AssetEvent, references
from tradewind.model.partitions import AssetPartitions
from tradewind.model.queries import Found, Query
from tradewind.model.runs import NOT_MAPPED, Run
from tradewind.services.installation import Installation
from tradewind.services.searches import stored_dags
from tradewind.store.searches import Searches

# In place of the DAG, run and task of an event that no task made.
NO_SOURCE = ""


class EventInfo(NamedTuple):
    event: AssetEvent
    runs_made: list[Run]


def find_events(
    installation: Installation, query: Query, visible: Container[str] | None, consumed_by: Run | None = None
) -> Found[EventInfo]:
    with installation.store.read() as transaction:
        searches = Searches(transaction.connection)
        events, total = searches.asset_events(query, consumed_by)
        found = [
            EventInfo(each, [run for run in searches.runs_made_by(each.id) if visible is None or run.dag_id in visible])
            for each in events
        ]
    return Found(found, total)


def report_update(installation: Installation, name: str, uri: str, extra: dict[str, Any]) -> AssetEvent:
    """It reaches the DAGs that a task's update would: those that are scheduled on the asset and not paused."""
    event = AssetEvent(
        id=uuid.uuid4().hex,
        name=name,
        uri=uri,
        extra=extra,
        aliases=(),
        timestamp=datetime.now(UTC),
        source_dag_id=NO_SOURCE,
        source_run_id=NO_SOURCE,
        source_task_id=NO_SOURCE,
        source_map_index=NOT_MAPPED,
        source_interval_start=None,
        source_interval_end=None,
    )
    consumers = [
        dag.dag_id
        for dag in stored_dags(installation, None)
        # A DAG that runs by partition has no use for an update without a key.
        if not isinstance(dag.spec.partitions, AssetPartitions)
        and dag.spec.asset_condition
        and topics_of(event) & set(map(topic_of, references(dag.spec.asset_condition)))
    ]
    with installation.changing(*consumers) as transaction:
        transaction.assets.add_events([event])
        records = filter(None, map(transaction.dags.record, consumers))
        transaction.assets.deliver((record.dag_id, event.id) for record in records if not record.paused)
    return event

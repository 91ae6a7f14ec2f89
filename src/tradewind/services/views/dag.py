"""One DAG: its runs by its tasks, its versions and its file."""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta

from tradewind.config.archives import read_source
from tradewind.engine.dialects import GUESS
from tradewind.model.backfills import Backfill
from tradewind.model.dag_spec import DagSpec
from tradewind.model.errors import NotFoundError, ScheduleError
from tradewind.model.states import TaskState
from tradewind.model.timing import PlannedRun
from tradewind.model.views import RunBrief
from tradewind.schedules.dialects import named_schedule
from tradewind.schedules.plain_words import schedule_in_words
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag, stored_dag
from tradewind.store.overview import Cell, Overview

_BACKFILL_IS_NEWS_FOR = timedelta(minutes=10)


def find(installation: Installation, dag_id: str) -> KnownDag:
    """Also one whose file is broken or gone. No other is suggested, as the asker may not be meant to know of it."""
    if dag := stored_dag(installation, dag_id):
        return dag
    raise NotFoundError(f"There is no DAG {dag_id!r}. If its file is new, see that it loads and a scheduler runs.")


def schedule_of(dag: KnownDag) -> str:
    return schedule_in_words(named_schedule(dag.spec.timing.schedule, dag.dialect or GUESS), dag.spec.asset_condition)


def next_run_of(dag: KnownDag) -> PlannedRun | None:
    """It is stored only once a scheduler has taken the DAG up. Until then it is worked out, where that is cheap."""
    if dag.record.paused or not dag.record.present:
        return None
    if dag.record.next_run or dag.timing.is_custom or not dag.dialect:
        return dag.record.next_run
    try:
        return dag.timing.next_run(dag.record.cursor, datetime.now(UTC))
    except ScheduleError:
        return None


def runs(installation: Installation, dag: KnownDag, most: int, until: datetime | None = None) -> list[RunBrief]:
    """The latest by date, oldest first."""
    with installation.store.read() as transaction:
        return Overview(transaction.connection).runs_dated_last(dag.dag_id, most, until)


def spec_of(installation: Installation, dag: KnownDag, version: str) -> DagSpec:
    if version == dag.record.version:
        return dag.spec
    with installation.store.read() as transaction:
        return transaction.dags.spec(version)


def task_states(
    installation: Installation, dag: KnownDag, run_ids: Collection[str], task_ids: Iterable[str]
) -> dict[Cell, Counter[TaskState | None]]:
    with installation.store.read() as transaction:
        return Overview(transaction.connection).task_states(dag.dag_id, run_ids, task_ids)


def task_seconds(
    installation: Installation, dag: KnownDag, run_ids: Collection[str], task_ids: Collection[str]
) -> dict[Cell, float]:
    with installation.store.read() as transaction:
        spans = Overview(transaction.connection).task_spans(dag.dag_id, run_ids, task_ids)
    return {cell: (end - start).total_seconds() for cell, (start, end) in spans.items()}


def current_backfills(installation: Installation, dag: KnownDag) -> list[Backfill]:
    """Those that are open, and the newest if it has just ended."""
    with installation.store.read() as transaction:
        found = Overview(transaction.connection).backfills(dag.dag_id, datetime.now(UTC) - _BACKFILL_IS_NEWS_FOR)
    return [each for place, each in enumerate(found) if not each.order.is_test and not (place and each.ended_at)]


def dag_ids_in_file(installation: Installation, dag: KnownDag) -> set[str]:
    """Those that it makes, or made before it broke."""
    path = dag.record.fileloc
    with installation.store.read() as transaction:
        claimed = {claim.dag_id for claim in transaction.dags.claims_by([path])}
        return claimed or Overview(transaction.connection).dag_ids_by_file([path])[path]


def source_of(dag: KnownDag) -> str | None:
    """None if this machine cannot read the file."""
    try:
        return read_source(dag.record.fileloc).decode(errors="replace")
    except OSError:
        return None

"""Tells whose task was cleared, marked or deleted, among the deferrals whose triggers no longer run."""

import contextlib
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import UTC, datetime

from tradewind.model.callbacks import Callback, Occasion
from tradewind.model.changes import DeferredTask
from tradewind.model.runs import TaskKey
from tradewind.model.states import TaskState
from tradewind.store.database import StoreError
from tradewind.store.store import Store
from tradewind.store.transaction import Transaction


def _waiting_on_triggers(transaction: Transaction, dag_ids: Collection[str]) -> dict[str, DeferredTask]:
    waiting = {
        each.deferral.id: each
        for each in transaction.runs.deferred(dag_ids)
        if each.deferral and not each.deferral.fires_at
    }
    ours = {each.dag_id for each in waiting.values()}
    ours -= {dag_id for dag_id in ours if _is_airflows(transaction, dag_id)}
    if not ours:
        return {}
    runs = {(run.dag_id, run.run_id): run for run in transaction.runs.unfinished(ours)}
    files = {record.dag_id: record.fileloc for record in map(transaction.dags.record, ours) if record}
    return {
        deferral_id: DeferredTask(run, instance, files[run.dag_id])
        for deferral_id, instance in waiting.items()
        if (run := runs.get((instance.dag_id, instance.run_id)))
    }


def _is_airflows(transaction: Transaction, dag_id: str) -> bool:
    """It has not been switched, or was handed back, so Airflow may have the job that a trigger waits for."""
    imported = transaction.imports.dag(dag_id)
    return imported is not None and not imported.switched_at


@contextlib.contextmanager
def noting_killed_triggers(transaction: Transaction, dag_ids: Collection[str]) -> Iterator[None]:
    """Around a change that no leader sees. The next one calls back for each deferral that it has ended."""
    before = _waiting_on_triggers(transaction, dag_ids)
    yield
    if before:
        left = {each.deferral.id for each in transaction.runs.deferred(dag_ids) if each.deferral}
        transaction.callbacks.add(
            Callback(
                id=uuid.uuid4().hex,
                occasion=Occasion.TASK_TRIGGER_KILLED,
                **killed.instance.key._asdict(),
                fileloc=killed.fileloc,
                try_number=killed.instance.try_number,
                created_at=datetime.now(UTC),
                deferral=killed.instance.deferral,
            )
            for deferral_id, killed in before.items()
            if deferral_id not in left and transaction.runs.with_id(killed.run.dag_id, killed.run.run_id)
        )


class StoppedTriggers:
    """One whose task is still deferred, as in a paused DAG, is looked at again whenever that DAG is changed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # A new leader has started none of them, and will not start those of a paused DAG.
        with store.read() as transaction:
            self._stopped = _waiting_on_triggers(transaction, transaction.runs.dags_with_deferred_tasks())
        self._unseen_dags = {deferred.run.dag_id for deferred in self._stopped.values()}
        self._revision: int | None = None

    def add(self, deferral_id: str, deferred: DeferredTask) -> None:
        self._stopped[deferral_id] = deferred
        self._unseen_dags.add(deferred.run.dag_id)

    def look_again(self, deferral_id: str) -> None:
        """It may have timed out before its trigger was started again."""
        if deferred := self._stopped.get(deferral_id):
            self._unseen_dags.add(deferred.run.dag_id)

    def discard(self, deferral_id: str) -> None:
        self._stopped.pop(deferral_id, None)

    def take_killed(self) -> dict[str, DeferredTask]:
        """After an outage they come with a later call."""
        if not self._stopped:
            self._revision = None
            return {}
        with contextlib.suppress(StoreError):
            with self._store.read() as transaction:
                _, revision = transaction.head.term_and_revision()
                if self._revision is not None and self._revision != revision:
                    self._unseen_dags.update(transaction.head.dags_announced_after(self._revision))
                ended = self._ended(transaction) if self._unseen_dags else {}
            self._revision, self._unseen_dags = revision, set()
            taken = {deferral_id: self._stopped.pop(deferral_id) for deferral_id in ended}
            return {deferral_id: deferred for deferral_id, deferred in taken.items() if ended[deferral_id]}
        return {}

    def _ended(self, transaction: Transaction) -> dict[str, bool]:
        """The deferrals that will not go on here, and whether each was killed."""
        by_run: defaultdict[tuple[str, str], dict[str, TaskKey]] = defaultdict(dict)
        for deferral_id, deferred in self._stopped.items():
            if deferred.run.dag_id in self._unseen_dags:
                by_run[deferred.run.dag_id, deferred.run.run_id][deferral_id] = deferred.instance.key
        ended: dict[str, bool] = {}
        for (dag_id, run_id), keys in by_run.items():
            if _is_airflows(transaction, dag_id):
                ended |= dict.fromkeys(keys, False)
                continue
            stored = transaction.runs.instances(dag_id, run_id, {key.task_id for key in keys.values()})
            instances = {each.key: each for each in stored}
            for deferral_id, key in keys.items():
                instance = instances.get(key)
                if not (instance and instance.deferral and instance.deferral.id == deferral_id):
                    ended[deferral_id] = True
                elif instance.state is not TaskState.DEFERRED:
                    # After a timeout the task is resumed, and sees to its job itself.
                    ended[deferral_id] = instance.deferral.resumption is None
        return ended

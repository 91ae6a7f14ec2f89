"""Tells whose task was cleared, marked or deleted, among the deferrals whose triggers no longer run."""

import contextlib
from collections import defaultdict

from tradewind.model.changes import DeferredTask
from tradewind.model.runs import TaskKey
from tradewind.model.states import TaskState
from tradewind.store.database import StoreError
from tradewind.store.store import Store
from tradewind.store.transaction import Transaction


class StoppedTriggers:
    """One whose task is still deferred, as in a paused DAG, is looked at again whenever that DAG is changed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._stopped: dict[str, DeferredTask] = {}
        self._unseen_dags: set[str] = set()
        self._revision: int | None = None

    def add(self, deferral_id: str, deferred: DeferredTask) -> None:
        self._stopped[deferral_id] = deferred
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
            if (imported := transaction.imports.dag(dag_id)) and not imported.switched_at:
                # It was handed back, and Airflow may have taken up the job that it waited for.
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

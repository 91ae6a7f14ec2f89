"""An engine that is only asked questions, and takes up each DAG as a question reaches it."""

import uuid
from collections.abc import Collection
from datetime import datetime

from tradewind.engine.board import Board
from tradewind.engine.core import Engine
from tradewind.engine.dag_state import DagState
from tradewind.engine.graph import Graph
from tradewind.engine.turn import Policy, Turn
from tradewind.model.runs import Run
from tradewind.store.journal import Journal
from tradewind.store.transaction import Transaction


class Inquiry:
    def __init__(self, transaction: Transaction, now: datetime, policy: Policy, default_pool_slots: int) -> None:
        journal = Journal(transaction, now, writes=False)
        self.transaction = transaction
        self.turn = Turn(now, journal, journal.changes)
        self.engine = Engine(policy.for_folder(transaction.dags.dialects_shown_by_files()), lambda: uuid.uuid4().hex)
        self.engine.set_pools(transaction.pools.all(default_pool_slots))
        self._boards: dict[tuple[str, str], Board] = {}
        # These hold the slots.
        runs = transaction.runs
        self.take_up({dag_id for dag_id, _ in runs.with_live_attempts()} | runs.dags_with_deferred_tasks())

    def take_up(self, dag_ids: Collection[str] | None = None) -> None:
        for snapshot in self.transaction.snapshots(dag_ids):
            if snapshot.record.dag_id not in self.engine.dags:
                dag = self.engine.load(self.turn, snapshot)
                dag.readmit_begun(self.turn)
                for owner in (None, *dag.walks):
                    dag.admit_waiting(self.turn, owner)

    def find(self, dag_id: str) -> DagState | None:
        if dag_id not in self.engine.dags:
            self.take_up([dag_id])
        return self.engine.dags.get(dag_id)

    def dag(self, dag_id: str) -> DagState:
        return self.find(dag_id) or self.engine.dags[dag_id]

    def board(self, run: Run) -> Board:
        """The tasks of any run, with the graph that it follows or that it ended with."""
        dag, key = self.dag(run.dag_id), (run.dag_id, run.run_id)
        if active := dag.runs.active.get(run.run_id):
            return active.instances
        if key not in self._boards:
            graph = Graph(self.transaction.dags.spec(run.dag_version), run.dag_version, dag.record.fileloc)
            self._boards[key] = Board(graph, self.transaction.runs.instances(*key), None)
        return self._boards[key]

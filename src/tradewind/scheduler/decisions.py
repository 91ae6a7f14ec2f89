"""The engine on one DAG's rows, for a writer other than the leader."""

import uuid
from typing import NamedTuple

from tradewind.engine.core import Engine
from tradewind.engine.dag_state import DagState
from tradewind.engine.turn import Policy, Turn
from tradewind.store.journal import Journal
from tradewind.store.transaction import Transaction


class Decision(NamedTuple):
    transaction: Transaction
    turn: Turn
    engine: Engine
    dag: DagState


def take_up(transaction: Transaction, journal: Journal, policy: Policy, dag_id: str) -> Decision:
    engine = Engine(policy.for_folder(transaction.dags.dialects_shown_by_files()), lambda: uuid.uuid4().hex)
    turn = Turn(journal.now, journal, journal.changes)
    for snapshot in transaction.snapshots([dag_id]):
        engine.load(turn, snapshot)
    return Decision(transaction, turn, engine, engine.dags[dag_id])

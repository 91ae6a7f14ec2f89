"""Keeps a DAG that was imported from Airflow paused until it has been switched."""

import shlex

from tradewind.model.errors import ConflictError
from tradewind.store.imports import Imports
from tradewind.store.transaction import Transaction


def refuse_if_airflows(transaction: Transaction, dag_id: str) -> None:
    imported = Imports(transaction.connection).dag(dag_id)
    if imported and not imported.switched_at:
        raise ConflictError(
            f"{dag_id} is Airflow's to run, and unpausing it here could run its jobs twice. Pause it in Airflow, then "
            f"take it over with `tradewind import-airflow --switch {shlex.quote(dag_id)}`."
        )

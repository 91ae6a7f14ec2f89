"""A fresh execution of a DAG file, for the sake of one of its DAGs."""

from tradewind.authoring.collection import collecting
from tradewind.authoring.dag import DAG
from tradewind.model.errors import NotFoundError
from tradewind.model.states import Dialect
from tradewind.worker import user_code


def load_dag(fileloc: str, dag_id: str, dialect: Dialect, task_id: str | None) -> DAG:
    only = None if task_id is None else (dag_id, task_id)
    with collecting(fileloc, dialects={dag_id: dialect}, fallback=dialect, only=only) as collection:
        for dag in collection.dags(user_code.execute_file(fileloc)):
            if dag.dag_id == dag_id:
                return dag
    raise NotFoundError(f"{fileloc} no longer makes the DAG {dag_id}.")

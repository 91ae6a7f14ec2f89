"""A fresh execution of a DAG file, for the sake of one of its DAGs."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from tradewind.authoring import local_settings
from tradewind.authoring.collection import collecting
from tradewind.authoring.dag import DAG
from tradewind.config.settings import current_settings
from tradewind.model.errors import NotFoundError
from tradewind.model.states import Dialect
from tradewind.worker import user_code
from tradewind.worker.library_listings import places_that_may_hold
from tradewind.worker.load_errors import ImportTimeout

Limit = Callable[[float, BaseException], AbstractContextManager[None]]


def load_policies(fileloc: str, limit: Limit) -> float:
    """Gives the seconds that the file may take."""
    seconds = current_settings().dagbag_import_timeout
    if not local_settings.may_exist(places_that_may_hold(local_settings.MODULE)):
        return seconds
    with limit(seconds, ImportTimeout(seconds)):
        local_settings.load()
        return local_settings.import_timeout(fileloc, seconds)


def load_dag(
    fileloc: str, dag_id: str, dialect: Dialect, task_id: str | None, limit: Limit = lambda *_: nullcontext()
) -> DAG:
    only = None if task_id is None else (dag_id, task_id)
    seconds = load_policies(fileloc, limit)
    with (
        limit(seconds, ImportTimeout(seconds)),
        collecting(fileloc, dialects={dag_id: dialect}, fallback=dialect, only=only) as collection,
    ):
        for dag in collection.dags(user_code.execute_file(fileloc)):
            if dag.dag_id == dag_id and local_settings.admits(dag):
                return dag
    raise NotFoundError(f"{fileloc} no longer makes the DAG {dag_id}.")

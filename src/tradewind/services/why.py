"""Why a DAG, a run or a task is not running."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tradewind.diagnosis.answers import Answers
from tradewind.diagnosis.outside import import_error
from tradewind.model.causes import Cause
from tradewind.model.errors import NotFoundError, TradewindError, UsageError
from tradewind.model.runs import Run
from tradewind.model.states import FINISHED_TASK_STATES
from tradewind.model.waits import Subject
from tradewind.scheduler.leadership import current_leader
from tradewind.services import lookup, runs, unpausing
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag
from tradewind.services.parsing import refresh


def about_all(installation: Installation) -> list[Cause]:
    refresh(installation)
    with _answers(installation) as answers:
        return answers.about_all()


def about(
    installation: Installation, dag_id: str, task_id: str | None, run_name: str | None, map_index: int | None
) -> list[Cause]:
    """With a task and no run, it is about the run in which that task is first due, or else the latest."""
    if map_index is not None and task_id is None:
        raise UsageError("--map-index needs a TASK_ID.")
    try:
        dag = lookup.find_dag(installation, dag_id, even_if_gone=True)
    except NotFoundError:
        if causes := _broken_files_naming(installation, dag_id):
            return causes
        raise
    run = None if run_name is None else lookup.find_run(installation, dag_id, run_name)
    if task_id is not None:
        run = run or _run_to_ask_about(installation, dag, task_id)
        if not (run and any(each.task_id == task_id for each in runs.instances_of(installation, run))):
            dag.task(task_id)
        if run and map_index is not None:
            runs.find_instance(installation, dag, run, task_id, map_index)
    with _answers(installation) as answers:
        return answers.about_run(run, task_id, map_index) if run else answers.about_dag(dag_id)


def _run_to_ask_about(installation: Installation, dag: KnownDag, task_id: str) -> Run | None:
    dag.task(task_id)
    with installation.store.read() as transaction:
        for run in sorted(transaction.runs.unfinished([dag.dag_id]), key=lambda run: run.logical_date or run.run_after):
            instances = transaction.runs.instances(run.dag_id, run.run_id, [task_id])
            if any(each.state not in FINISHED_TASK_STATES for each in instances):
                return run
    try:
        return lookup.latest_run(installation, dag.dag_id)
    except NotFoundError:
        installation.notify(f"{dag.dag_id} has no run yet, so this is about the DAG.")
        return None


def _broken_files_naming(installation: Installation, dag_id: str) -> list[Cause]:
    """A DAG that has never loaded is known only from the name or the text of its file."""
    with installation.store.read() as transaction:
        broken = {file.path: file.error for file in transaction.dags.files() if file.error}
    spellings = [each.encode(errors="replace") for each in (f'"{dag_id}"', f"'{dag_id}'", f"def {dag_id}(")]
    return [
        Cause(Subject(dag_id), import_error(path, error))
        for path, error in sorted(broken.items())
        if Path(path).stem == dag_id or (Path(path).is_file() and any(map(Path(path).read_bytes().count, spellings)))
    ]


@contextmanager
def _answers(installation: Installation) -> Iterator[Answers]:
    @cache
    def on_unpause(dag_id: str) -> str:
        dag = lookup.stored_dag(installation, dag_id)
        try:
            return unpausing.forecast(installation, dag).in_words("Unpausing will start") if dag else ""
        except TradewindError as error:
            return f"What unpausing would start cannot be told. {error}"

    with installation.inquiring() as inquiry:
        home = installation.settings.home
        yield Answers(inquiry, home, current_leader(inquiry.transaction, home), on_unpause)

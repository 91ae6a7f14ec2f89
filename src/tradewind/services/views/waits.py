"""The answer of `why`, less what it tells of DAGs that the asker may not see."""

import re
from collections.abc import Callable, Iterable, Set

from tradewind.diagnosis import machine
from tradewind.model.causes import Cause
from tradewind.model.runs import TaskInstance
from tradewind.model.waits import Reason, Wait
from tradewind.services import lookup, why
from tradewind.services.installation import Installation


def lack_a_process(installation: Installation, instances: Iterable[TaskInstance]) -> bool:
    """Whether one that shows as running has causes all the same. This costs far less than asking for them."""
    return any(machine.shortage_of(installation.settings.home, each) for each in instances)


def causes(
    installation: Installation,
    visible: Set[str] | None,
    dag_id: str,
    run_id: str | None = None,
    task_id: str | None = None,
    map_index: int | None = None,
    *,
    may_read_error_of: Callable[[str], bool],
) -> list[Cause]:
    """`may_read_error_of` is asked with the path of a file that does not load."""
    hidden: set[str] = set()
    if visible is not None:
        with installation.store.read() as transaction:
            hidden = set(transaction.dags.ids()) - visible

    def may_read_error(broken_dag_id: str) -> bool:
        dag = lookup.stored_dag(installation, broken_dag_id)
        return dag is not None and may_read_error_of(dag.record.fileloc)

    def narrowed(cause: Cause) -> Cause:
        wait = cause.wait
        words = re.findall(r"[\w-]+(?:\.[\w-]+)*", str(wait))
        if wait.reason is Reason.IMPORT_ERROR and not may_read_error(cause.subject.dag_id):
            wait = Wait(wait.reason, "Its file does not load.")
        elif not hidden.isdisjoint(words):
            summary = wait.reason.replace("_", " ").capitalize()
            wait = Wait(wait.reason, f"{summary}. The rest concerns a DAG that you may not see.", wait.until)
        behind = [narrowed(each) for each in cause.because if each.subject.dag_id not in hidden]
        return Cause(cause.subject, wait, behind, cause.log, cause.left_out + len(cause.because) - len(behind))

    found = why.about(installation, dag_id, task_id, run_id, map_index)
    return [narrowed(cause) for cause in found if cause.subject.dag_id not in hidden]

"""How a task leaves out tasks downstream of it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.context import get_current_context
from tradewind.authoring.exceptions import AirflowException, DownstreamTasksSkipped
from tradewind.authoring.logging_mixin import LoggingMixin
from tradewind.model.errors import did_you_mean
from tradewind.model.runs import NOT_MAPPED
from tradewind.model.states import Dialect

if TYPE_CHECKING:
    from tradewind.authoring.dag import DAG
    from tradewind.authoring.task_instance import TaskInstance

XCOM_SKIPMIXIN_KEY = "skipmixin_key"
XCOM_SKIPMIXIN_SKIPPED = "skipped"
XCOM_SKIPMIXIN_FOLLOWED = "followed"


class SkipMixin(LoggingMixin):
    """The skips take effect when the task ends. A teardown is never skipped in this way.

    As in Airflow 3, in that dialect a call that skips anything also ends the task, as a success.
    """

    def skip(self, *args: Any, tasks: Iterable[BaseOperator] | None = None, **which_run: Any) -> None:
        """Takes (dag_run, execution_date, tasks) or (ti, tasks). Either way, it acts on the run of this task."""
        if tasks is None:
            tasks = args[1] if len(args) == 2 else args[2]
        task_ids = [task.task_id for task in tasks if isinstance(task, BaseOperator) and not task.is_teardown]
        if task_ids:
            _leave_out(get_current_context()["ti"], task_ids, {XCOM_SKIPMIXIN_SKIPPED: task_ids})

    @staticmethod
    def skip_all_except(ti: TaskInstance, branch_task_ids: str | Iterable[str] | None) -> None:
        """Skip the tasks just after this one, apart from those named and those that the named ones lead to."""
        task = ti.task or get_current_context()["task"]
        followed = _chosen(task.dag, branch_task_ids)
        task.log.info("Following %s", ", ".join(sorted(followed)) or "no branch")
        pending = list(followed)
        for task_id in pending:
            further = task.dag.task_dict[task_id].downstream_task_ids - followed
            followed |= further
            pending.extend(further)
        if after := task.downstream_list:
            skipped = [each.task_id for each in after if each.task_id not in followed and not each.is_teardown]
            _leave_out(ti, skipped, {XCOM_SKIPMIXIN_FOLLOWED: sorted(followed & task.downstream_task_ids)})


def _chosen(dag: DAG, choice: object) -> set[str]:
    """A group's id stands for its first tasks."""
    if choice is None:
        return set()
    chosen: set[str] = set()
    for name in choice if isinstance(choice, Iterable) and not isinstance(choice, str) else [choice]:
        if not isinstance(name, str):
            raise AirflowException(f"A branch must choose a task id, a list of them or None, not {name!r}.")
        if name in dag.task_dict:
            chosen.add(name)
        elif group := dag.task_group_dict.get(name):
            chosen.update(task.task_id for task in group.roots)
        else:
            hint = did_you_mean(name, dag.task_dict)
            raise AirflowException(f"The branch chose {name!r}, but {dag!r} has no such task or group.{hint}")
    return chosen


def _leave_out(ti: TaskInstance, task_ids: list[str], record: dict[str, list[str]]) -> None:
    ti.xcom_push(XCOM_SKIPMIXIN_KEY, record)
    ti.skips.update(task_ids)
    if task_ids and ti.map_index == NOT_MAPPED and ti.dag_run.record.dialect is Dialect.AIRFLOW_3:
        raise DownstreamTasksSkipped(tasks=task_ids)

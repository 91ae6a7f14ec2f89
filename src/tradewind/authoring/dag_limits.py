"""How large a DAG may be. The scheduler holds each in memory, and makes a run's rows in one step."""

from collections.abc import Iterable

from tradewind.authoring.exceptions import InvalidArgument
from tradewind.engine.lengths import MAX_RUN_INSTANCES, known_count
from tradewind.model.dag_spec import TaskSpec

MAX_TASKS = 100_000
MAX_DEPENDENCIES = 2_000_000


def check_task_count(dag_id: str, count: int) -> None:
    if count > MAX_TASKS:
        raise InvalidArgument(f"The DAG {dag_id!r} has {count:,} tasks, and the limit is {MAX_TASKS:,}. Split it.")


def check_dependency_count(dag_id: str, count: int) -> None:
    if count > MAX_DEPENDENCIES:
        raise InvalidArgument(
            f"The DAG {dag_id!r} has more than {MAX_DEPENDENCIES:,} dependencies, counting that of each task on each "
            "setup before it. Put an EmptyOperator between two long lists of tasks, or split the DAG."
        )


def check_instance_count(dag_id: str, tasks: Iterable[TaskSpec]) -> None:
    count = sum((task.expansion and known_count(task.expansion.length)) or 1 for task in tasks)
    if count > MAX_RUN_INSTANCES:
        raise InvalidArgument(
            f"A run of {dag_id!r} would have {count:,} task instances, and the limit is {MAX_RUN_INSTANCES:,}. "
            "Map over batches."
        )

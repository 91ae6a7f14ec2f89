"""Goes down the paths that a task takes, which sets off the imports and caches hidden along them."""

from datetime import UTC, datetime, timedelta

import pendulum

from tradewind.authoring import macros
from tradewind.authoring.collection import collecting
from tradewind.authoring.execution import render_task
from tradewind.authoring.native import dag
from tradewind.authoring.specs import describe
from tradewind.authoring.task_decorator import task
from tradewind.authoring.xcom_json import from_json, to_json
from tradewind.model.runs import Run, TaskInstance
from tradewind.model.states import Dialect, RunType
from tradewind.operators.bash import BashOperator
from tradewind.operators.empty import EmptyOperator
from tradewind.operators.python import PythonOperator

# Python rewrites a function's bytecode after its first few calls. In a child that would copy the pages it lies on.
_ROUNDS = 10
_NAME = "warm_up"
_TEMPLATE = "{{ ds }} {{ next_ds }} {{ logical_date | ts }} {% if params.limit %}{{ macros.ds_add(ds, 1) }}{% endif %}"


def warm_up() -> None:
    for _ in range(_ROUNDS):
        _build_and_render()


def _build_and_render() -> None:
    day = datetime(2024, 1, 1, tzinfo=UTC)
    with collecting(__file__, dialects={_NAME: Dialect.AIRFLOW_2}, fallback=Dialect.AIRFLOW_2):

        @dag(_NAME, schedule="0 0 * * *", start_date=pendulum.datetime(2024, 1, 1), params={"limit": 1})
        def example() -> None:
            BashOperator(task_id=_NAME, bash_command=_TEMPLATE) >> task(lambda: None, task_id="python")()
            PythonOperator(task_id="classic", python_callable=print) >> EmptyOperator(task_id="empty")
            task.bash(lambda: "true", task_id="bash")()

        built = example()
    describe(built)
    run = Run(
        dag_id=_NAME,
        run_id=_NAME,
        run_type=RunType.SCHEDULED,
        logical_date=day,
        interval_start=day,
        interval_end=day + timedelta(days=1),
        run_after=day,
        dialect=Dialect.AIRFLOW_2,
        dag_version="",
        queued_at=day,
    )
    render_task(built.get_task(_NAME), run, TaskInstance(dag_id=_NAME, run_id=_NAME, task_id=_NAME))
    from_json(to_json({"day": day}, Dialect.AIRFLOW_2))
    macros.ds_format("2024-01-01", "%Y-%m-%d", "%Y%m%d")

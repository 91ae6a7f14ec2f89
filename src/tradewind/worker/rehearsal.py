"""A task of no effect, run while a process has nothing else to do.

In a parent it fills the caches that each child would otherwise fill for itself. In a spare child it copies the
pages that a task writes to, which is most of what a short task costs.
"""

import contextlib
import io
import logging
import os
from datetime import UTC, datetime, timedelta

import pendulum

from tradewind.authoring import macros, native, task_decorator
from tradewind.authoring.collection import collecting
from tradewind.authoring.dag import DAG
from tradewind.authoring.execution import execute_task, render_task
from tradewind.authoring.specs import describe
from tradewind.authoring.xcom_json import from_json, to_json
from tradewind.model.runs import Outcome, Run, TaskInstance
from tradewind.model.states import Dialect, RunType
from tradewind.operators.bash import BashOperator
from tradewind.operators.empty import EmptyOperator
from tradewind.operators.python import PythonOperator
from tradewind.worker.logs import LineFormatter
from tradewind.worker.messages import AttemptEnded, TaskJob, as_line, job_decoder

# Python rewrites a function's bytecode after its first few calls. In a child that would copy the pages it lies on.
_ROUNDS = 10
_NAME = "rehearsal"
_TEMPLATE = "{{ ds }} {{ next_ds }} {{ logical_date | ts }} {% if params.limit %}{{ macros.ds_add(ds, 1) }}{% endif %}"
_DAY = datetime(2024, 1, 1, tzinfo=UTC)
_RUN = Run(
    dag_id=_NAME,
    run_id=_NAME,
    run_type=RunType.SCHEDULED,
    logical_date=_DAY,
    interval_start=_DAY,
    interval_end=_DAY + timedelta(days=1),
    run_after=_DAY,
    dialect=Dialect.AIRFLOW_2,
    dag_version="",
    queued_at=_DAY,
)
_JOB = as_line(TaskJob(_NAME, _RUN, TaskInstance(dag_id=_NAME, run_id=_NAME, task_id=_NAME), __file__))


def rehearse_in_full() -> None:
    """For a parent, which also has time for the imports and caches that lie along the less common paths."""
    for _ in range(_ROUNDS):
        _build_and_render()
    for _ in range(_ROUNDS):
        rehearse()


def rehearse() -> Outcome:
    root, handler = logging.getLogger(), logging.StreamHandler(io.StringIO())
    handler.setFormatter(LineFormatter())
    handlers, root.handlers = root.handlers, [handler]
    # A task sets variables that describe it.
    environment = dict(os.environ)
    try:
        return _run_task()
    finally:
        root.handlers = handlers
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update({name: value for name, value in environment.items() if os.environ.get(name) != value})


def _run_task() -> Outcome:
    job = job_decoder.decode(_JOB)
    assert isinstance(job, TaskJob)
    with (
        collecting(__file__, dialects={_NAME: _RUN.dialect}, fallback=_RUN.dialect),
        DAG(_NAME, schedule="0 0 * * *", start_date=datetime(2024, 1, 1), default_args={"retries": 1}),
    ):
        task = PythonOperator(task_id=_NAME, python_callable=lambda ti: None)
        task >> PythonOperator(task_id="next", python_callable=print)
    outcome = execute_task(task, job.run, job.instance, time_limit=lambda _: contextlib.nullcontext())
    as_line(AttemptEnded(_NAME, outcome))
    return outcome


def _build_and_render() -> None:
    task = task_decorator.task
    with collecting(__file__, dialects={_NAME: _RUN.dialect}, fallback=_RUN.dialect):

        @native.dag(_NAME, schedule="0 0 * * *", start_date=pendulum.datetime(2024, 1, 1), params={"limit": 1})
        def example() -> None:
            BashOperator(task_id=_NAME, bash_command=_TEMPLATE) >> task(lambda: None, task_id="python")()
            PythonOperator(task_id="classic", python_callable=print) >> EmptyOperator(task_id="empty")
            task.bash(lambda: "true", task_id="bash")()

        built = example()
    describe(built)
    render_task(built.get_task(_NAME), _RUN, TaskInstance(dag_id=_NAME, run_id=_NAME, task_id=_NAME))
    from_json(to_json({"day": _DAY}, _RUN.dialect))
    macros.ds_format("2024-01-01", "%Y-%m-%d", "%Y%m%d")

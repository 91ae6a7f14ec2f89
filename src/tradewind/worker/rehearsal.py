"""A task of no effect, run while a process has nothing else to do.

In a parent it fills the caches that each child would otherwise fill for itself. In a spare child it copies the
pages that a task writes to, which is most of what a short task costs.
"""

import contextlib
import gc
import io
import logging
import os
import posix
import sys
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from types import NoneType
from typing import Any, cast, get_args

import msgspec
import pendulum

from tradewind.authoring import macros, modules, native, task_decorator
from tradewind.authoring.collection import collecting
from tradewind.authoring.dag import DAG
from tradewind.authoring.execution import execute_task, render_task
from tradewind.authoring.runtime import using_runtime
from tradewind.authoring.specs import describe
from tradewind.authoring.xcom_json import from_json, to_json
from tradewind.config.settings import current_settings
from tradewind.model.calls import AnswerT, AnyCall, Call, Item
from tradewind.model.dag_files import FoundDag, ParsedFile
from tradewind.model.runs import Outcome, Run, TaskInstance
from tradewind.model.states import Dialect, RunType
from tradewind.operators.bash import BashOperator
from tradewind.operators.empty import EmptyOperator
from tradewind.operators.python import PythonOperator
from tradewind.worker import packing, user_code
from tradewind.worker.link import TaskRuntime, job_decoder
from tradewind.worker.logs import LineFormatter
from tradewind.worker.messages import AttemptEnded, Parsed, ParseJob, TaskJob, as_line
from tradewind.worker.parsing import examine, tried_out

# Python rewrites a function's bytecode after its first few calls. No child should have to.
_ROUNDS = 9
_NAME = "rehearsal"
_TEMPLATE = "{{ ds }} {{ next_ds }} {{ logical_date | ts }} {% if params.limit %}{{ macros.ds_add(ds, 1) }}{% endif %}"
_UNREAD_LOG = logging.StreamHandler(io.StringIO())
_UNREAD_LOG.setFormatter(LineFormatter())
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
# Not named as a module, since its imports exist only in a worker.
_DAG_FILE = os.path.join(os.path.dirname(__file__), "rehearsed_dag.txt")
# It stands for a module of the user's: small, and with no effect.
_HELPER = "colorsys"
_FILE = compile(f"import {_HELPER}\nfrom airflow.operators.bash import BashOperator", __file__, "exec")


def rehearse_in_full() -> None:
    """For a parent, which also has time for the imports and caches that lie along the less common paths."""
    # Its imports come first, so that their code is packed too.
    rehearse_every_part()
    packing.pack_code()
    for _ in range(_ROUNDS):
        rehearse_every_part()
        # The next round then has the same memory, and the parent stays small.
        gc.collect(0)
    for call in get_args(AnyCall):
        # What it learns of a type is kept on the type.
        msgspec.json.Decoder(call.answer_type)
    for plain in (NoneType, str, int, float, bool, tuple, list, dict):
        # The first such question goes through every subclass of these.
        issubclass(plain, Mapping | Sequence)
    packing.empty_attribute_cache()
    rehearse_a_parse()
    _rehearse_tasks()
    packing.fill_holes()


def rehearse_every_part() -> None:
    _rehearse_tasks()
    with _leaving_no_trace():
        _parse_and_render()


def rehearse_a_parse() -> ParsedFile:
    """Without the policies, which are users' code."""
    settings = current_settings()
    with _leaving_no_trace():
        job = ParseJob(_DAG_FILE, _RUN.dialect, os.devnull)
        parsed = examine(job, settings, find_limit=lambda _: settings.dagbag_import_timeout)
    as_line(Parsed(parsed))
    sys.modules.pop(modules.module_name(_DAG_FILE), None)
    user_code.loaded_sources.clear()
    return parsed


def _rehearse_tasks() -> None:
    with _leaving_no_trace():
        _execute_a_file()
        _run_task()
        _run_mapped_tasks()


def rehearse() -> Outcome:
    with _leaving_no_trace():
        return _run_task()


@contextlib.contextmanager
def _leaving_no_trace() -> Iterator[None]:
    root, environment = logging.root, posix.environ.copy()
    handlers, root.handlers = root.handlers, [_UNREAD_LOG]
    try:
        yield
    finally:
        root.handlers = handlers
        _UNREAD_LOG.setStream(io.StringIO())
        # By the dict behind os.environ, whose own methods would decode every variable.
        for name, _ in posix.environ.items() - environment.items():
            if name in environment:
                os.environb[name] = environment[name]
            else:
                del os.environb[name]


def _run_task() -> Outcome:
    job = job_decoder.decode(_JOB)
    assert isinstance(job, TaskJob)
    with (
        collecting(__file__, dialects={_NAME: _RUN.dialect}, fallback=_RUN.dialect),
        DAG(_NAME, schedule="0 0 * * *", start_date=datetime(2024, 1, 1), default_args={"retries": 1}),
    ):
        task = PythonOperator(task_id=_NAME, python_callable=lambda ti: None)
        task >> PythonOperator(task_id="next", python_callable=print)
    outcome = execute_task(task, job.run, job.instance, time_limit=_no_limit)
    as_line(AttemptEnded(_NAME, outcome))
    return outcome


def _execute_a_file() -> None:
    imported = {_HELPER} & sys.modules.keys()
    with collecting(__file__, dialects={}, fallback=_RUN.dialect):
        module = modules.execute(__file__, _FILE)
    for name in {module.__name__, _HELPER} - imported:
        del sys.modules[name]


def _run_mapped_tasks() -> None:
    def each(item: object, **context: Any) -> object:
        return {"day": context["ds"], "item": item}

    with (
        collecting(__file__, dialects={_NAME: _RUN.dialect}, fallback=_RUN.dialect),
        DAG(_NAME, schedule=None) as dag,
    ):
        items = PythonOperator(task_id="items", python_callable=list).output
        PythonOperator.partial(task_id="classic", python_callable=lambda item: None).expand(op_args=items)
        task_decorator.task(each, task_id="decorated").expand(item=items)
    for task_id in ("classic", "decorated"):
        instance = TaskInstance(dag_id=_NAME, run_id=_NAME, task_id=task_id, map_index=0)
        job = TaskJob(_NAME, _RUN, instance, __file__, items={"items": Item(1, '["orders"]')})
        with using_runtime(TaskRuntime(_NoLeader(), job)):
            outcome = execute_task(dag.get_task(task_id), _RUN, instance, time_limit=_no_limit)
        as_line(AttemptEnded(_NAME, outcome))


class _NoLeader:
    def ask(self, call: Call[AnswerT]) -> AnswerT:
        return cast(AnswerT, None)

    def tell(self, message: msgspec.Struct) -> None:
        pass


def _no_limit(_: float | None) -> contextlib.nullcontext[None]:
    return contextlib.nullcontext()


def _parse_and_render() -> None:
    task = task_decorator.task
    with collecting(__file__, dialects={_NAME: _RUN.dialect}, fallback=_RUN.dialect):

        @native.dag(_NAME, schedule="0 0 * * *", start_date=pendulum.datetime(2024, 1, 1), params={"limit": 1})
        def example() -> None:
            BashOperator(task_id=_NAME, bash_command=_TEMPLATE) >> task(lambda: None, task_id="python")()
            PythonOperator(task_id="classic", python_callable=print) >> EmptyOperator(task_id="empty")
            task.bash(lambda: "true", task_id="bash")()

        built = example()
    tried_out(FoundDag(describe(built), 1), _RUN.dialect)
    render_task(built.get_task(_NAME), _RUN, TaskInstance(dag_id=_NAME, run_id=_NAME, task_id=_NAME))
    from_json(to_json({"day": _DAY}, _RUN.dialect))
    macros.ds_format("2024-01-01", "%Y-%m-%d", "%Y%m%d")

"""The one way in which users' code reaches the installation."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from tradewind.model.calls import AnswerT, Call
from tradewind.model.runs import Run, TaskKey
from tradewind.model.states import RunState, RunType
from tradewind.model.timing import Interval

if TYPE_CHECKING:
    from tradewind.authoring.base_operator import BaseOperator
    from tradewind.authoring.dag import DAG
    from tradewind.authoring.dag_run import DagRun


class Runtime(Protocol):
    def ask(self, call: Call[AnswerT]) -> AnswerT:
        """Carry out the call. A refusal is raised as a TradewindError."""


class TestOrder(NamedTuple):
    logical_date: datetime | None
    run_after: datetime | None
    conf: dict[str, Any] | None
    conn_file_path: str | None
    variable_file_path: str | None
    mark_success_pattern: re.Pattern[str] | str | None


class RunOrder(NamedTuple):
    run_id: str | None
    logical_date: datetime | None
    run_type: RunType = RunType.MANUAL
    state: RunState | None = RunState.RUNNING
    interval: Interval | None = None
    started_at: datetime | None = None
    conf: dict[str, Any] | None = None
    external_trigger: bool = False
    # A run that has the id or date is taken as it is, instead of being replaced.
    reuses: bool = False


class TryOrder(NamedTuple):
    ignores_state: bool
    ignores_upstream: bool
    ignores_past: bool
    mark_success: bool
    test_mode: bool


class ByHand(Protocol):
    """For a test that makes runs and task instances itself."""

    def make_run(self, dag: DAG, order: RunOrder) -> Run: ...

    def run_task(self, task: BaseOperator, run: Run, order: TryOrder) -> None: ...

    def push_xcom(self, task: TaskKey, key: str, json: str) -> None: ...


class InProcess(Runtime, Protocol):
    """The runtime of a test or a script, where no scheduler has given one."""

    @property
    def by_hand(self) -> ByHand: ...

    def test(self, dag: DAG, order: TestOrder) -> DagRun: ...

    def cli(self, dag: DAG) -> None: ...

    def time_limit(self, seconds: float | None, error: BaseException) -> AbstractContextManager[None]: ...


_current: Runtime | None = None


def use_runtime(runtime: Runtime | None) -> None:
    global _current
    _current = runtime


@contextmanager
def using_runtime(runtime: Runtime) -> Iterator[None]:
    outer = _current
    use_runtime(runtime)
    try:
        yield
    finally:
        use_runtime(outer)


def is_in_worker() -> bool:
    """Whether a task is running, or a file is being loaded for the scheduler."""
    return _current is not None


def in_process() -> InProcess:
    """The only import from a layer above. It is by name, so that no task ever loads the engine or the store."""
    runtime: InProcess = import_module("tradewind.testing.runtime").RUNTIME
    return runtime


def ask(call: Call[AnswerT]) -> AnswerT:
    return (_current or in_process()).ask(call)

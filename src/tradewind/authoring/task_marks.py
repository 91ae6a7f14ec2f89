"""Decorators that go above `@task`: `@setup`, `@teardown`, `@task.run_if` and `@task.skip_if`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, overload

from tradewind.authoring.context import Context
from tradewind.authoring.exceptions import AirflowSkipException, InvalidArgument
from tradewind.authoring.task_decorator import Task, task
from tradewind.authoring.task_group import TaskGroupFactory

P = ParamSpec("P")
R = TypeVar("R")
TaskT = TypeVar("TaskT", bound=Task[..., Any])
# It may return its answer together with the message for a skip.
Condition = Callable[[Context], object]


def setup(func: Callable[P, R]) -> Task[P, R]:
    marked = _as_task(func)
    marked.is_setup = True
    return marked


@overload
def teardown(_func: Callable[P, R], *, on_failure_fail_dagrun: bool = False) -> Task[P, R]: ...
@overload
def teardown(*, on_failure_fail_dagrun: bool = False) -> Callable[[Callable[P, R]], Task[P, R]]: ...
def teardown(_func: Callable[..., Any] | None = None, *, on_failure_fail_dagrun: bool = False) -> Any:
    def mark(function: Callable[P, R]) -> Task[P, R]:
        marked = _as_task(function)
        marked.is_teardown, marked.on_failure_fail_dagrun = True, on_failure_fail_dagrun
        return marked

    return mark if _func is None else mark(_func)


def _as_task(function: Callable[P, R]) -> Task[P, R]:
    if isinstance(function, TaskGroupFactory):
        raise InvalidArgument("A group cannot be a setup or a teardown. Mark tasks inside it instead.")
    return function if isinstance(function, Task) else task(function)


def skipping_when(answer: bool, condition: Condition, message: str | None) -> Callable[[TaskT], TaskT]:
    def decorate(decorated: TaskT) -> TaskT:
        if not isinstance(decorated, Task):
            raise InvalidArgument("@task.run_if and @task.skip_if go above @task. Put @task just below them.")
        earlier = decorated.kwargs.get("pre_execute")

        def check(context: Context) -> None:
            if earlier is not None:
                earlier(context)
            result = condition(context)
            given, own_message = result if isinstance(result, tuple) else (result, None)
            if bool(given) is answer:
                raise AirflowSkipException(own_message or message or "The task's condition says to skip it.")

        decorated.kwargs = decorated.kwargs | {"pre_execute": check}
        return decorated

    return decorate

"""Deadline alerts: what to call if a run has not ended by a certain time."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal, NoReturn

from tradewind.authoring.arguments import utc_date
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.signatures import determine_kwargs
from tradewind.authoring.timezone import as_stored
from tradewind.authoring.utilities import import_string
from tradewind.model.dag_spec import DeadlineSpec
from tradewind.model.runs import Run


@dataclass(frozen=True)
class _Reference:
    kind: Literal["logical_date", "queued_at", "fixed"]
    fixed: datetime | None = None


class DeadlineReference:
    DAGRUN_LOGICAL_DATE = _Reference("logical_date")
    DAGRUN_QUEUED_AT = _Reference("queued_at")

    @staticmethod
    def FIXED_DATETIME(dt: datetime) -> _Reference:
        return _Reference("fixed", as_stored(utc_date(dt, "dt")))

    @staticmethod
    def AVERAGE_RUNTIME(*args: object, **kwargs: object) -> NoReturn:
        raise InvalidArgument("Tradewind does not support AVERAGE_RUNTIME. Count from DAGRUN_QUEUED_AT instead.")


class _Callback:
    """A function, a notifier's class, or the dotted path of either."""

    def __init__(self, callback_callable: Callable[..., Any] | str, kwargs: Mapping[str, Any] | None = None) -> None:
        if not (callable(callback_callable) or isinstance(callback_callable, str)):
            raise InvalidArgument(f"A callback must be a function or its dotted path, not {callback_callable!r}.")
        if "context" in (kwargs or ()):
            raise InvalidArgument("A callback is given `context` when it is called. Remove it from kwargs.")
        self._callable = callback_callable
        self.kwargs = dict(kwargs or ())

    def _start(self, context: dict[str, Any]) -> Any:
        function = import_string(self._callable.strip()) if isinstance(self._callable, str) else self._callable
        return function(**self.kwargs, **determine_kwargs(function, (), {"context": context}))


class AsyncCallback(_Callback):
    def __call__(self, context: dict[str, Any]) -> None:
        import asyncio

        async def finish() -> None:
            if inspect.isawaitable(started := self._start(context)):
                await started

        asyncio.run(finish())


class SyncCallback(_Callback):
    def __init__(
        self,
        callback_callable: Callable[..., Any] | str,
        kwargs: Mapping[str, Any] | None = None,
        executor: str | None = None,
    ) -> None:
        if executor:
            raise InvalidArgument("A SyncCallback sets `executor`, which Tradewind does not support. Remove it.")
        if inspect.iscoroutinefunction(callback_callable):
            raise InvalidArgument(f"{callback_callable!r} is an async function. Wrap it in AsyncCallback.")
        super().__init__(callback_callable, kwargs)

    def __call__(self, context: dict[str, Any]) -> None:
        # A notifier's class gives a notifier, which has yet to be called.
        if callable(started := self._start(context)):
            started(context)


class DeadlineAlert:
    def __init__(
        self,
        reference: _Reference,
        interval: timedelta,
        callback: AsyncCallback | SyncCallback,
        name: str | None = None,
    ) -> None:
        if not isinstance(reference, _Reference):
            raise InvalidArgument(f"A deadline's reference must be one of DeadlineReference's, not {reference!r}.")
        if not isinstance(interval, timedelta):
            raise InvalidArgument(f"A deadline's interval must be a timedelta, not {interval!r}.")
        if not isinstance(callback, AsyncCallback | SyncCallback):
            raise InvalidArgument("Wrap a deadline's callback in AsyncCallback or SyncCallback.")
        self.reference, self.interval, self.callback, self.name = reference, interval, callback, name

    def spec(self) -> DeadlineSpec:
        return DeadlineSpec(self.reference.kind, self.interval.total_seconds(), self.reference.fixed)

    def time_for(self, run: Run) -> datetime | None:
        start = self.reference.fixed or (run.queued_at if self.reference.kind == "queued_at" else run.logical_date)
        return start and start + self.interval

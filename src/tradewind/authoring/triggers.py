"""Triggers, which wait on behalf of a deferred task, and the events with which they end the wait."""

from collections.abc import AsyncIterator, Hashable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, ClassVar

from tradewind.authoring.logging_mixin import LoggingMixin
from tradewind.authoring.xcom_json import to_json, with_secrets_marked
from tradewind.model.deferrals import Awakening, Resumption
from tradewind.model.states import Dialect, TaskState


def exact_json(value: Any) -> str:
    """What passes between a task and its trigger keeps its tuples in every dialect. `from_json` reads it."""
    return with_secrets_marked(to_json(value, Dialect.NATIVE))


class TriggerEvent:
    def __init__(self, payload: Any) -> None:
        self.payload = payload

    def __repr__(self) -> str:
        return f"TriggerEvent<{self.payload!r}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TriggerEvent) and type(self) is type(other) and vars(self) == vars(other)

    def as_resumption(self) -> Resumption:
        return Resumption(Awakening.EVENT, exact_json(self.payload))


class BaseTaskEndEvent(TriggerEvent):
    """Ends the task, which is not resumed."""

    task_instance_state: ClassVar[TaskState]
    _awakening: ClassVar[Awakening]

    def __init__(self, *, xcoms: Mapping[str, Any] | None = None) -> None:
        super().__init__(self.task_instance_state.value)
        self.xcoms = xcoms

    def as_resumption(self) -> Resumption:
        return Resumption(self._awakening, xcoms={key: exact_json(value) for key, value in (self.xcoms or {}).items()})


class TaskSuccessEvent(BaseTaskEndEvent):
    task_instance_state = TaskState.SUCCESS
    _awakening = Awakening.TASK_SUCCEEDED


class TaskFailedEvent(BaseTaskEndEvent):
    task_instance_state = TaskState.FAILED
    _awakening = Awakening.TASK_FAILED


class TaskSkippedEvent(BaseTaskEndEvent):
    task_instance_state = TaskState.SKIPPED
    _awakening = Awakening.TASK_SKIPPED


class BaseTrigger(LoggingMixin):
    """A subclass overrides `serialize` and `run`."""

    task_instance: Any = None
    trigger_id: str | None = None

    def __init__(self, **kwargs: Any) -> None:
        super().__init__()

    def serialize(self) -> tuple[str, dict[str, Any]]:
        """The class's dotted path, and the keyword arguments that make this trigger again."""
        raise NotImplementedError(f"{type(self).__name__} needs a serialize() method.")

    def run(self) -> AsyncIterator[TriggerEvent]:
        """An async generator. Its first event ends the wait."""
        raise NotImplementedError(f"{type(self).__name__} needs an async run() method that yields a TriggerEvent.")

    async def cleanup(self) -> None:
        """Called after `run`, however it ended."""

    async def on_kill(self) -> None:
        """Called if the task is stopped while this waits."""

    def timed_event(self) -> tuple[datetime, TriggerEvent] | None:
        """For a trigger that only waits for an instant: when, and its event. `run` is then never called."""
        return None


class BaseEventTrigger(BaseTrigger):
    """One that may watch an asset. Each of its events is then an update."""

    # Of the assets that it watches.
    asset_state_store: Any = None

    def shared_stream_key(self) -> Hashable | None:
        """With a key, a watcher uses the two methods below in place of `run`. Each still opens its own stream."""
        return None

    @classmethod
    def open_shared_stream(cls, kwargs: dict[str, Any]) -> AsyncIterator[Any]:
        raise NotImplementedError(f"{cls.__name__} has a shared_stream_key, so it needs open_shared_stream().")

    def filter_shared_stream(self, shared_stream: AsyncIterator[Any]) -> AsyncIterator[TriggerEvent]:
        raise NotImplementedError(f"{type(self).__name__} has a shared_stream_key, so it needs filter_shared_stream().")


@dataclass
class StartTriggerArgs:
    """The deferral with which a task that sets `start_from_trigger` begins."""

    trigger_cls: str
    next_method: str
    trigger_kwargs: dict[str, Any] | None = None
    next_kwargs: dict[str, Any] | None = None
    timeout: timedelta | None = None

"""A task that waits without a process. Stored as JSON: field names and defaults are a stored format."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from tradewind.model.assets import AssetUpdate


class Awakening(StrEnum):
    EVENT = "event"
    TIMED_OUT = "timed_out"
    TRIGGER_FAILED = "trigger_failed"
    # The trigger ends the task itself, with no process.
    TASK_SUCCEEDED = "task_succeeded"
    TASK_FAILED = "task_failed"
    TASK_SKIPPED = "task_skipped"


class Resumption(Struct, frozen=True, omit_defaults=True):
    """How a deferral ended."""

    kind: Awakening
    # The event's payload as JSON text, or the traceback of a trigger that failed.
    payload: str = "null"
    # From a trigger that ends the task: XCom key to JSON text.
    xcoms: dict[str, str] = {}
    # From an asset's watcher, which resumes no task. It is reported under an id that is new each time.
    asset_updates: tuple[AssetUpdate, ...] = ()


class Deferral(Struct, frozen=True, kw_only=True, omit_defaults=True):
    # Unique. An event is fenced by it, as a result is by its attempt.
    id: str
    trigger_class: str
    # JSON text, encrypted, since triggers are often given credentials. Empty where `fires_at` is set.
    sealed_trigger_arguments: str = ""
    # The operator's method to resume with, and its keyword arguments as JSON text.
    method: str
    method_arguments: str = "{}"
    times_out_at: datetime | None = None
    # For a trigger that only waits for an instant. The engine then needs no worker, and resumes with `on_time`.
    fires_at: datetime | None = None
    on_time: Resumption | None = None
    # Set once the wait is over.
    resumption: Resumption | None = None

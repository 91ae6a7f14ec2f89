"""What workers and those who lead them say to each other: one JSON object a line."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

from tradewind.model.callbacks import Callback
from tradewind.model.calls import AnyCall, Item
from tradewind.model.changes import Deferred, DeferredTask
from tradewind.model.dag_files import ParsedFile
from tradewind.model.deferrals import Resumption
from tradewind.model.plugins import PluginReport
from tradewind.model.runs import Outcome, Run, TaskInstance
from tradewind.model.states import Dialect
from tradewind.model.timetables import TimetableAnswer, TimetableQuestion

MAX_LINE_BYTES = 1 << 30
# A request to the warm parent carries a descriptor, so it is read by its length and not as a line.
LENGTH_BYTES = 4


class ParseJob(Struct, tag=True):
    path: str
    fallback_dialect: Dialect
    # Where the stack is left if the interpreter crashes or has to be killed.
    stack_file: str


class Trial(Struct):
    """`tasks test`: an attempt that is recorded nowhere, and prints to the terminal."""

    render_only: bool = False
    params: dict[str, Any] = {}
    environment: dict[str, str] = {}


class TaskJob(Struct, tag=True):
    attempt_id: str
    run: Run
    instance: TaskInstance
    fileloc: str
    trial: Trial | None = None
    # It has a permit, and starts only under a guard.
    is_guarded: bool = False
    # On a Celery worker: the folder that stands in for the home's, for its files, its log and its socket.
    station: str | None = None
    # See TaskSpec.
    calls_back_first: bool = False
    # What a map index is likely to ask for: its own item of these tasks' results.
    items: dict[str, Item] = {}


class RenderJob(Struct, tag=True):
    task: TaskJob


class RenderedField(Struct):
    name: str
    # Only what JSON holds.
    value: Any
    # As Python prints it.
    text: str


class Rendered(Struct, tag=True):
    fields: list[RenderedField] = []
    fault: str | None = None


class CallbackJob(Struct, tag=True):
    callback: Callback
    run: Run
    instance: TaskInstance | None
    # For an alarm for silence: the rows of `why`.
    causes: list[dict[str, object]] = []


class HostJob(Struct, tag=True):
    """Run triggers, as the orders that follow say."""


class TimetableJob(Struct, tag=True):
    question: TimetableQuestion


class TimetableAnswered(Struct, tag=True):
    answer: TimetableAnswer


class PluginsJob(Struct, tag=True):
    """Load every plugin."""


class PluginsListed(Struct, tag=True):
    report: PluginReport


class ParseLimit(Struct, tag=True):
    """A policy has given the file a time limit of its own. 0 is none."""

    seconds: float


class RunTrigger(Struct, tag=True):
    deferral_id: str
    deferred: Deferred


class StopTrigger(Struct, tag=True):
    deferral_id: str
    # Set if the task was cleared, marked or deleted, so that what it waited for is to be stopped too.
    killed: DeferredTask | None = None


class HostReady(Struct, tag=True):
    pass


class TriggerFired(Struct, tag=True):
    deferral_id: str
    resumption: Resumption


class CallbackTaken(Struct, tag=True):
    callback_id: str


class Answer(Struct, tag=True):
    value: Raw = Raw(b"null")
    refusal: str | None = None


class Question(Struct, tag=True):
    call: AnyCall
    attempt_id: str | None = None


class Parsed(Struct, tag=True):
    result: ParsedFile


class XComsPushed(Struct, tag=True):
    attempt_id: str
    values: dict[str, str]


class AttemptEnded(Struct, tag=True):
    attempt_id: str
    outcome: Outcome


class Wake(Struct, tag=True):
    """A command has committed something. Only a hint: the leader polls too."""


class Reported(Struct, tag=True):
    """As Wake, for what a Celery worker has reported."""


class StepDown(Struct, tag=True):
    """A scheduler wants the lead from a command that leads only for backfills."""


class Forked(Struct, tag=True):
    """The warm parent's answer to each request, in order."""

    pid: int


class Exited(Struct, tag=True):
    pid: int
    # Negative for a signal.
    exit_code: int


ToLeader = (
    Question
    | Parsed
    | XComsPushed
    | AttemptEnded
    | TriggerFired
    | CallbackTaken
    | Wake
    | Reported
    | StepDown
    | TimetableAnswered
    | PluginsListed
    | Rendered
    | ParseLimit
)
Job = ParseJob | TaskJob | CallbackJob | HostJob | TimetableJob | PluginsJob | RenderJob


def as_line(message: Struct) -> bytes:
    return msgspec.json.encode(message) + b"\n"


def storable(text: str, most_characters: int) -> str:
    """Users' text, cut in the middle if long, without what JSON or PostgreSQL cannot hold."""
    if len(text) > most_characters:
        text = f"{text[: most_characters // 2]} [...] {text[-most_characters // 2 :]}"
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")

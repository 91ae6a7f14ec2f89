"""What users' code may ask of the installation. Each call names the type of its answer."""

from datetime import datetime
from enum import StrEnum
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from msgspec import Struct

from tradewind.model.assets import AssetEvent
from tradewind.model.dag_spec import DagSpec
from tradewind.model.runs import Run, TaskInstance, TaskKey
from tradewind.model.secrets import ConnectionRecord, VariableRecord
from tradewind.model.states import RunState

AnswerT = TypeVar("AnswerT")


class Call(Struct, Generic[AnswerT], frozen=True, tag=True):
    answer_type: ClassVar[Any]


class XCom(Struct, frozen=True):
    run_id: str
    task_id: str
    map_index: int
    key: str
    json: str


class PushXCom(Call[None], frozen=True):
    """Set an XCom of the task instance that is running."""

    answer_type: ClassVar[Any] = None
    key: str
    json: str


class EndedTry(NamedTuple):
    """The try that a callback is about. It is known by its attempt, or else by an instant at which it had ended."""

    task: TaskKey
    number: int
    attempt_id: str | None = None
    ended_by: datetime | None = None


class Landing(StrEnum):
    STORED = "stored"
    # The try's outcome is yet to be committed, and would bring back the value that this replaces.
    TOO_EARLY = "too_early"
    # The task was cleared, marked or deleted since, or has begun another try.
    OUTDATED = "outdated"


class PushLateXCom(Call[Landing], frozen=True):
    """Set an XCom from a callback, after the try's outcome has been reported."""

    answer_type: ClassVar[Any] = Landing
    after: EndedTry
    key: str
    json: str
    # The outcome has a value under this key.
    replaces: bool = False


class PullXComs(Call[list[XCom]], frozen=True):
    """Matching XComs: the latest logical date first, then the latest written. A filter of None matches all."""

    answer_type: ClassVar[Any] = list[XCom]
    dag_id: str
    run_id: str
    key: str | None
    task_ids: tuple[str, ...] | None = None
    map_indexes: tuple[int, ...] | None = None
    # Look in every run dated up to this instant as well as in `run_id`, and give each task instance's latest.
    prior_to: datetime | None = None


class Item(Struct, frozen=True):
    # How many items there are.
    total: int
    # None beyond the last.
    json: str | None
    # It is a dict's key and value.
    is_pair: bool = False


class PullItem(Call[Item | None], frozen=True):
    """One item of what an unmapped task returned. None if that is absent, or has to be pulled whole."""

    answer_type: ClassVar[Any] = Item | None
    dag_id: str
    run_id: str
    task_id: str
    position: int

    def is_for_index_of(self, instance: TaskInstance) -> bool:
        return (self.dag_id, self.run_id, self.position) == (instance.dag_id, instance.run_id, instance.map_index)


class FindIndexesWithResults(Call[list[tuple[int, int]]], frozen=True):
    """The indexes of a mapped task that returned something, in order, as the start and stop of each range."""

    answer_type: ClassVar[Any] = list[tuple[int, int]]
    dag_id: str
    run_id: str
    task_id: str


class FindRuns(Call[list[Run]], frozen=True):
    """Matching runs, the latest first. A filter of None matches all."""

    answer_type: ClassVar[Any] = list[Run]
    dag_id: str | None
    run_ids: tuple[str, ...] | None = None
    state: RunState | None = None
    # Bounds on the logical date, both included.
    earliest: datetime | None = None
    latest: datetime | None = None
    limit: int | None = None


class FindTaskInstances(Call[list[TaskInstance]], frozen=True):
    answer_type: ClassVar[Any] = list[TaskInstance]
    dag_id: str
    run_id: str
    task_ids: tuple[str, ...] | None = None


class DagView(Struct, frozen=True):
    spec: DagSpec
    fileloc: str
    paused: bool
    present: bool


class FindDag(Call[DagView | None], frozen=True):
    answer_type: ClassVar[Any] = DagView | None
    dag_id: str


class Triggered(Struct, frozen=True):
    run: Run
    # A run with that id or logical date was there, and has been left as it is.
    already_existed: bool


class TriggerRun(Call[Triggered], frozen=True, kw_only=True):
    """Refused if the DAG is unknown, or the conf does not fit its params."""

    answer_type: ClassVar[Any] = Triggered
    dag_id: str
    # The caller fixes these two, so that asking again after a lost answer makes no second run.
    request_id: str
    requested_at: datetime
    run_id: str | None = None
    logical_date: datetime | None = None
    conf: dict[str, Any] | None = None
    # See Run.
    conf_secrets: tuple[str, ...] | None = None
    # What to clear and run again in a run that already exists.
    reset: Literal["nothing", "failed_tasks", "all_tasks"] = "nothing"
    is_awaited: bool = False
    # By a TriggerDagRunOperator of Airflow 3.
    is_by_operator: bool = False
    # For a sub-DAG: the run of its parent, whose id, type and interval it takes.
    parent: Run | None = None


class FindAssetEvents(Call[list[AssetEvent]], frozen=True, kw_only=True):
    """Matching events, oldest first. A filter of None matches all."""

    answer_type: ClassVar[Any] = list[AssetEvent]
    name: str | None = None
    uri: str | None = None
    alias: str | None = None
    # The DAG id and run id of the run that they triggered.
    consumed_by: tuple[str, str] | None = None


class GetVariable(Call[VariableRecord | None], frozen=True):
    answer_type: ClassVar[Any] = VariableRecord | None
    key: str


class SetVariable(Call[None], frozen=True):
    answer_type: ClassVar[Any] = None
    variable: VariableRecord


class DeleteVariable(Call[bool], frozen=True):
    """Says whether there was one."""

    answer_type: ClassVar[Any] = bool
    key: str


class GetConnection(Call[ConnectionRecord | None], frozen=True):
    answer_type: ClassVar[Any] = ConnectionRecord | None
    conn_id: str


class GetState(Call[str | None], frozen=True):
    """From the state store of a task instance, or of the asset with that name. Values are JSON text."""

    answer_type: ClassVar[Any] = str | None
    owner: TaskKey | str
    key: str


class SetState(Call[None], frozen=True):
    answer_type: ClassVar[Any] = None
    owner: TaskKey | str
    key: str
    json: str
    expires_at: datetime | None


class DeleteState(Call[None], frozen=True):
    """With no key, all of them."""

    answer_type: ClassVar[Any] = None
    owner: TaskKey | str
    key: str | None


class Seal(Call[str], frozen=True):
    """Encrypt a text, for a worker that has no key."""

    answer_type: ClassVar[Any] = str
    text: str


AnyCall = (
    PushXCom
    | PushLateXCom
    | PullXComs
    | PullItem
    | FindIndexesWithResults
    | FindRuns
    | FindTaskInstances
    | FindDag
    | TriggerRun
    | FindAssetEvents
    | GetVariable
    | SetVariable
    | DeleteVariable
    | GetConnection
    | GetState
    | SetState
    | DeleteState
    | Seal
)

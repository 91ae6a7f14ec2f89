"""What users' code may ask of the installation. Each call names the type of its answer."""

from datetime import datetime
from typing import Any, ClassVar, Generic, TypeVar

from msgspec import Struct

from tradewind.model.runs import Run, TaskInstance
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


class FindRuns(Call[list[Run]], frozen=True):
    """Matching runs, the latest first. A filter of None matches all."""

    answer_type: ClassVar[Any] = list[Run]
    dag_id: str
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


AnyCall = PushXCom | PullXComs | FindRuns | FindTaskInstances

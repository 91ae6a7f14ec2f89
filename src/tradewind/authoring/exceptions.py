"""The exceptions that users' code raises and catches, under Airflow's names."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from tradewind.model.errors import ScheduleError

if TYPE_CHECKING:
    from tradewind.authoring.triggers import BaseTrigger

AirflowTimetableInvalid = ScheduleError


class AirflowException(Exception):
    """Fails the try. The task is retried if it has tries left."""


class AirflowSkipException(AirflowException):
    """Ends the task as skipped."""


class AirflowFailException(AirflowException):
    """Fails the task without using its remaining tries."""


class AirflowSensorTimeout(AirflowException):
    """A wait ran out. Like AirflowFailException, it is not retried."""


class AirflowTaskTimeout(BaseException):
    """The task ran past its `execution_timeout`. Not an Exception, so `except Exception` cannot swallow it."""


class AirflowTaskTerminated(BaseException):
    """The task was told to stop. Not an Exception, so `except Exception` cannot swallow it."""


class AirflowRescheduleException(AirflowException):
    """Gives up the process. The task starts again at `reschedule_date`, in the same try."""

    def __init__(self, reschedule_date: datetime) -> None:
        super().__init__(reschedule_date)
        self.reschedule_date = reschedule_date


class TaskDeferred(BaseException):
    """Gives up the process until the trigger fires. Not an Exception, so `except Exception` cannot swallow it."""

    def __init__(
        self,
        *,
        trigger: BaseTrigger,
        method_name: str,
        kwargs: dict[str, Any] | None = None,
        timeout: timedelta | float | None = None,
    ) -> None:
        super().__init__()
        self.trigger, self.method_name, self.kwargs = trigger, method_name, kwargs
        self.timeout = timedelta(seconds=timeout) if isinstance(timeout, int | float) else timeout


class TaskDeferralError(AirflowException):
    """The trigger failed."""


class TaskDeferralTimeout(TaskDeferralError):
    """The trigger did not fire in time. Airflow 2 raises the base for this."""


class DownstreamTasksSkipped(AirflowException):
    """Ends the task as a success, and skips these tasks. Each is an id, or an id and a map index."""

    def __init__(self, *, tasks: Iterable[str | tuple[str, int]]) -> None:
        super().__init__()
        self.tasks = list(tasks)


class AirflowBadRequest(AirflowException):
    pass


class AirflowNotFoundException(AirflowException):
    pass


class AirflowConfigException(AirflowException):
    pass


class AirflowOptionalProviderFeatureException(AirflowException):
    pass


class AirflowPluginException(AirflowException):
    pass


class AirflowClusterPolicyError(AirflowException):
    pass


class AirflowClusterPolicySkipDag(AirflowException):
    pass


class AirflowClusterPolicyViolation(AirflowException):
    pass


class AirflowDagInconsistent(AirflowException):
    pass


class AirflowFileParseException(AirflowException):
    pass


class AirflowUnsupportedFileTypeException(AirflowException):
    pass


class ConnectionNotUnique(AirflowException):
    pass


class FailFastDagInvalidTriggerRule(AirflowException):
    pass


class SerializationError(AirflowException):
    pass


class UnmappableXComLengthPushed(AirflowException):
    pass


class VariableNotUnique(AirflowException):
    pass


class UnmappableXComTypePushed(AirflowException, TypeError):
    pass


class XComForMappingNotPushed(AirflowException, TypeError):
    pass


class PoolNotFound(AirflowNotFoundException):
    pass


class DeserializingResultError(ValueError):
    pass


class AirflowRuntimeError(Exception):
    pass


class AirflowDagCycleException(AirflowException):
    pass


class AirflowDagDuplicatedIdException(AirflowException):
    pass


class DuplicateTaskIdFound(AirflowException):
    pass


class TaskAlreadyInTaskGroup(AirflowException):
    pass


class DagNotFound(AirflowNotFoundException):
    pass


class DagRunNotFound(AirflowNotFoundException):
    pass


class DagRunAlreadyExists(AirflowBadRequest):
    pass


class TaskNotFound(AirflowNotFoundException):
    pass


class TaskInstanceNotFound(AirflowNotFoundException):
    pass


class ParamValidationError(AirflowException, ValueError):
    pass


class XComNotFound(AirflowException):
    def __init__(self, dag_id: str, task_id: str, key: str) -> None:
        super().__init__(dag_id, task_id, key)
        self.dag_id, self.task_id, self.key = dag_id, task_id, key

    def __str__(self) -> str:
        return (
            f"Task {self.task_id!r} of DAG {self.dag_id!r} left no XCom with the key {self.key!r}. "
            "To read one key of a returned dict, give that task multiple_outputs=True."
        )


class InvalidArgument(AirflowException, TypeError, ValueError):
    """A DAG or task cannot be built as written. Airflow's versions disagree on which of the bases they raise."""


class AirflowProviderDeprecationWarning(DeprecationWarning):
    pass


class RemovedInAirflow3Warning(DeprecationWarning):
    pass


class RemovedInAirflow4Warning(DeprecationWarning):
    pass

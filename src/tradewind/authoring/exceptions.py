"""The exceptions that users' code raises and catches, under Airflow's names."""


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


class AirflowBadRequest(AirflowException):
    pass


class AirflowNotFoundException(AirflowException):
    pass


class AirflowConfigException(AirflowException):
    pass


class AirflowOptionalProviderFeatureException(AirflowException):
    pass


class AirflowTimetableInvalid(AirflowException):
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

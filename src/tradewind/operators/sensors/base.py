"""The base of every sensor."""

import random
import time
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, TypeVar

from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.context import Context
from tradewind.authoring.exceptions import (
    AirflowException,
    AirflowFailException,
    AirflowRescheduleException,
    AirflowSensorTimeout,
    AirflowSkipException,
    AirflowTaskTimeout,
    InvalidArgument,
    TaskDeferralTimeout,
)
from tradewind.authoring.skipping import SkipMixin
from tradewind.authoring.timezone import utcnow
from tradewind.authoring.tracebacks import one_line, users_traceback
from tradewind.operators.defaults import default_sensor_timeout

SensorClassT = TypeVar("SensorClassT", bound="type[BaseSensorOperator]")

# Beyond this a doubled wait exceeds any timeout, and in the end what a float holds.
_MOST_DOUBLINGS = 64


class PokeReturnValue:
    """What `poke` returns to give the task a result as well."""

    def __init__(self, is_done: bool, xcom_value: Any = None) -> None:
        self.is_done = is_done
        self.xcom_value = xcom_value

    def __bool__(self) -> bool:
        return bool(self.is_done)


class BaseSensorOperator(BaseOperator, SkipMixin):
    """Calls `poke` until it gives something true. In "reschedule" mode it holds no process between pokes."""

    ui_color = "#e6f1f2"
    valid_modes: Iterable[str] = ("poke", "reschedule")
    _is_sensor = True

    def __init__(
        self,
        *,
        poke_interval: timedelta | float = 60,
        timeout: timedelta | float | None = None,
        soft_fail: bool = False,
        mode: str = "poke",
        exponential_backoff: bool = False,
        max_wait: timedelta | float | None = None,
        silent_fail: bool = False,
        never_fail: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if mode not in self.valid_modes:
            raise InvalidArgument(f"`mode` of {self!r} must be one of {', '.join(self.valid_modes)}, not {mode!r}.")
        if soft_fail and never_fail:
            raise InvalidArgument(f"{self!r} sets both `soft_fail` and `never_fail`. Keep one.")
        self.poke_interval = _seconds(poke_interval, "poke_interval")
        self.timeout = default_sensor_timeout() if timeout is None else _seconds(timeout, "timeout")
        self._names_a_timeout = timeout is not None
        self.soft_fail = soft_fail
        self.mode = mode
        self.exponential_backoff = exponential_backoff
        self.max_wait = None if max_wait is None else timedelta(seconds=_seconds(max_wait, "max_wait"))
        self.silent_fail = silent_fail
        self.never_fail = never_fail

    @property
    def reschedule(self) -> bool:
        return self.mode == "reschedule"

    def poke(self, context: Context) -> bool | PokeReturnValue:
        raise NotImplementedError(f"{self.task_type} has nothing to check. Give it a poke(self, context) method.")

    def execute(self, context: Context) -> Any:
        started_at, clock_at_start = waiting_since(context), time.monotonic()

        def seconds_waited() -> float:
            return (utcnow() - started_at).total_seconds() if self.reschedule else time.monotonic() - clock_at_start

        pokes = 1 + (context.get("task_reschedule_count", 0) if self.reschedule else 0)
        while not (answer := self._answer_of_poke(context)):
            if seconds_waited() >= self.timeout:
                message = f"The sensor gave up after its timeout of {self.timeout:g} seconds."
                raise AirflowSkipException(message) if self.soft_fail else AirflowSensorTimeout(message)
            pause = self._get_next_poke_interval(started_at, seconds_waited, pokes)
            if self.reschedule:
                raise AirflowRescheduleException(utcnow() + timedelta(seconds=pause))
            self.log.info("Not there yet. It looks again in %g seconds, and gives up after %g.", pause, self.timeout)
            time.sleep(pause)
            pokes += 1
        return answer.xcom_value if isinstance(answer, PokeReturnValue) else None

    def _answer_of_poke(self, context: Context) -> bool | PokeReturnValue:
        try:
            return self.poke(context)
        except (AirflowSkipException, AirflowRescheduleException):
            raise
        except (AirflowSensorTimeout, AirflowTaskTimeout, AirflowFailException) as error:
            self._skip_if_lenient(error)
            raise
        except Exception as error:
            if self.silent_fail:
                self.log.error("The poke failed, and the sensor goes on waiting.\n%s", users_traceback(error))
                return False
            if self.never_fail:
                self._skip_if_lenient(error)
            raise

    def _skip_if_lenient(self, error: BaseException) -> None:
        if self.soft_fail or self.never_fail:
            option = "soft_fail" if self.soft_fail else "never_fail"
            raise AirflowSkipException(f"{option} turns this into a skip: {one_line(error)}") from error

    def _get_next_poke_interval(
        self, started_at: datetime, run_duration: Callable[[], float], poke_count: int
    ) -> float:
        """Subclasses override this under Airflow's name and arguments."""
        if not self.exponential_backoff:
            return self.poke_interval
        least = max(int(self.poke_interval * 2.0 ** min(poke_count - 2, _MOST_DOUBLINGS)), 1)
        # Sensors that began together should not all poke together.
        pause = least + random.Random(f"{self.dag_id} {self.task_id} {started_at} {poke_count}").randrange(least)
        longest = self.max_wait.total_seconds() if self.max_wait else pause
        return max(min(pause, longest, self.timeout - run_duration()), 0)

    def resume_execution(self, next_method: str, next_kwargs: dict[str, Any] | None, context: Context) -> Any:
        try:
            return super().resume_execution(next_method, next_kwargs, context)
        except (AirflowSkipException, AirflowRescheduleException):
            raise
        except AirflowException as error:
            self._skip_if_lenient(error)
            if isinstance(error, TaskDeferralTimeout):
                raise AirflowSensorTimeout("The sensor's trigger did not fire within its timeout.") from None
            raise


def waiting_since(context: Mapping[str, Any]) -> datetime:
    """Now, unless an earlier process of this task has poked. Users' tests pass contexts of their own making."""
    first = getattr(context.get("ti"), "first_poked_at", None)
    return first if isinstance(first, datetime) else utcnow()


def poke_mode_only(cls: SensorClassT) -> SensorClassT:
    """For a sensor that keeps state between pokes, which it would lose with its process."""
    if not issubclass(cls, BaseSensorOperator):
        raise InvalidArgument(f"@poke_mode_only is for subclasses of BaseSensorOperator, which {cls.__name__} is not.")

    def check(sensor: BaseSensorOperator, mode: str) -> None:
        if mode != "poke":
            raise InvalidArgument(f"{sensor!r} works only with mode='poke', not {mode!r}.")

    cls.mode = property(lambda sensor: "poke", check)  # type: ignore[assignment]
    return cls


def _seconds(duration: timedelta | float, name: str) -> float:
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if not isinstance(seconds, int | float) or not seconds >= 0:
        raise InvalidArgument(f"`{name}` must be a timedelta or a number of seconds, 0 or more, not {duration!r}.")
    return float(seconds)

"""`retry_policy`: the failed task's own process looks at the exception, and says whether and when to try again."""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum
from typing import Self

from tradewind.authoring.context import Context
from tradewind.authoring.utilities import import_string

log = logging.getLogger("airflow.task")


class RetryAction(Enum):
    # It never adds to the task's `retries`.
    RETRY = "retry"
    FAIL = "fail"
    DEFAULT = "default"


@dataclass(frozen=True)
class RetryDecision:
    action: RetryAction = RetryAction.DEFAULT
    retry_delay: timedelta | None = None
    reason: str | None = None

    @classmethod
    def fail(cls, reason: str | None = None) -> Self:
        return cls(RetryAction.FAIL, None, reason)

    @classmethod
    def retry(cls, delay: timedelta | None = None, reason: str | None = None) -> Self:
        return cls(RetryAction.RETRY, delay, reason)

    @classmethod
    def default(cls) -> Self:
        return cls()


class RetryPolicy(ABC):
    @abstractmethod
    def evaluate(
        self, exception: BaseException, try_number: int, max_tries: int, context: Context | None = None
    ) -> RetryDecision:
        """Not asked about AirflowFailException and AirflowSensorTimeout, which are final."""


@dataclass
class RetryRule:
    """`exception` is a class, its dotted path, or a list of these. A path is imported only once a task has failed."""

    exception: type[BaseException] | str | Sequence[type[BaseException] | str]
    action: RetryAction = RetryAction.RETRY
    retry_delay: timedelta | None = None
    reason: str | None = None
    match_subclasses: bool = True

    def __post_init__(self) -> None:
        self.action = RetryAction(self.action)
        for each in self._named():
            if not (isinstance(each, type) or (isinstance(each, str) and "." in each)):
                raise ValueError(f"A RetryRule takes a class or a path such as 'builtins.OSError', not {each!r}.")

    def _named(self) -> Sequence[type[BaseException] | str]:
        return self.exception if isinstance(self.exception, list | tuple) else [self.exception]  # type: ignore[list-item]

    def matches(self, exc: BaseException) -> bool:
        for each in self._named():
            try:
                kind = import_string(each) if isinstance(each, str) else each
            except ImportError:
                log.warning("The retry rule for %s matches nothing, as that cannot be imported.", each)
                continue
            if type(exc) is kind or (self.match_subclasses and isinstance(exc, kind)):
                return True
        return False


class ExceptionRetryPolicy(RetryPolicy):
    """The first rule that matches decides."""

    def __init__(self, rules: Sequence[RetryRule], default: RetryAction = RetryAction.DEFAULT) -> None:
        self.rules, self.default = rules, RetryAction(default)

    def evaluate(
        self, exception: BaseException, try_number: int, max_tries: int, context: Context | None = None
    ) -> RetryDecision:
        rule = next((each for each in self.rules if each.matches(exception)), None)
        if rule is None:
            return RetryDecision(self.default)
        reason = rule.reason or f"Matched rule for {type(exception).__name__}"
        return RetryDecision(rule.action, rule.retry_delay, reason)

"""The one way in which users' code reaches the installation."""

from typing import Protocol

from tradewind.model.calls import AnswerT, Call
from tradewind.model.errors import TradewindError


class Runtime(Protocol):
    def ask(self, call: Call[AnswerT]) -> AnswerT:
        """Carry out the call. A refusal is raised as a TradewindError."""


_current: Runtime | None = None


def use_runtime(runtime: Runtime | None) -> None:
    global _current
    _current = runtime


def ask(call: Call[AnswerT]) -> AnswerT:
    if _current is None:
        raise TradewindError(
            f"{type(call).__name__} needs a running task. Try it with `tradewind tasks test` or `tradewind dags test`."
        )
    return _current.ask(call)

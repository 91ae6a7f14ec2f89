"""What the simulation holds Tradewind to."""

from enum import StrEnum


class Promise(StrEnum):
    RUNS_ONCE = "every due run is created exactly once"
    STARTS_ONCE = "an attempt starts at most once"
    ONE_LIVE = "a task has at most one live attempt"
    COMMANDS_HOLD = "an acknowledged command is never lost"
    LIMITS_HOLD = "limits are never overdrawn"
    RUNS_END = "every run ends"


class Broken(Exception):
    def __init__(self, promise, kind, detail):
        """`kind` is the same for all failures of one check, so that they can be counted together."""
        super().__init__(f"{promise}: {kind}: {detail}")
        self.summary = f"{promise}: {kind}"


def require(condition, promise, kind, *detail):
    if not condition:
        raise Broken(promise, kind, " ".join(map(str, detail)))

"""Whether the states of a task's upstream tasks let it run."""

from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import astuple

from tradewind.model.states import TaskState, TriggerRule


class Verdict(Enum):
    RUN = auto()
    WAIT = auto()
    SKIP = auto()
    UPSTREAM_FAILED = auto()


class Tally(Struct):
    """How many task instances are in each kind of state."""

    success: int = 0
    skipped: int = 0
    failed: int = 0
    upstream_failed: int = 0
    removed: int = 0
    unfinished: int = 0

    def add(self, state: TaskState | None, count: int = 1) -> None:
        match state:
            case TaskState.SUCCESS:
                self.success += count
            case TaskState.SKIPPED:
                self.skipped += count
            case TaskState.FAILED:
                self.failed += count
            case TaskState.UPSTREAM_FAILED:
                self.upstream_failed += count
            case TaskState.REMOVED:
                self.removed += count
            case _:
                self.unfinished += count

    @property
    def shape(self) -> tuple[bool, ...]:
        """Which kinds of state there are at all. No rule looks at more than this."""
        return tuple(map(bool, astuple(self)))

    @property
    def total(self) -> int:
        return self.success + self.skipped + self.failed + self.upstream_failed + self.removed + self.unfinished


def judge(rule: TriggerRule, upstream: Tally, setups: Tally | None = None) -> Verdict:
    """`setups` counts those of `upstream` that are setup tasks; only a teardown's rule looks at it."""
    if rule is TriggerRule.ALWAYS or not upstream.total:
        return Verdict.RUN
    return _early_verdict(rule, upstream) or (
        Verdict.WAIT if upstream.unfinished else _final_verdict(rule, upstream, setups or Tally())
    )


def _early_verdict(rule: TriggerRule, upstream: Tally) -> Verdict | None:
    """What is settled as soon as one upstream task ends that way, without waiting for the others."""
    failures = upstream.failed + upstream.upstream_failed
    match rule:
        case TriggerRule.ALL_SUCCESS | TriggerRule.NONE_FAILED | TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS if failures:
            return Verdict.UPSTREAM_FAILED
        case TriggerRule.ALL_SUCCESS | TriggerRule.NONE_SKIPPED | TriggerRule.ALL_DONE_MIN_ONE_SUCCESS if (
            upstream.skipped
        ):
            return Verdict.SKIP
        case TriggerRule.ALL_FAILED if upstream.success or upstream.skipped:
            return Verdict.SKIP
        case TriggerRule.ALL_SKIPPED if upstream.success or failures:
            return Verdict.SKIP
        case TriggerRule.ONE_SUCCESS if upstream.success:
            return Verdict.RUN
        case TriggerRule.ONE_FAILED if failures:
            return Verdict.RUN
        case TriggerRule.ONE_DONE if upstream.success or upstream.failed:
            return Verdict.RUN
    return None


def _final_verdict(rule: TriggerRule, upstream: Tally, setups: Tally) -> Verdict:
    match rule:
        case TriggerRule.ONE_FAILED | TriggerRule.ONE_DONE:
            return Verdict.SKIP
        case TriggerRule.ONE_SUCCESS | TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS | TriggerRule.ALL_DONE_MIN_ONE_SUCCESS:
            return _needs_one_success(upstream)
        # As in Airflow. No run hangs on it: a removed task is either out of the graph or not counted.
        case TriggerRule.ALL_SKIPPED if upstream.removed:
            return Verdict.WAIT
        case TriggerRule.ALL_DONE_SETUP_SUCCESS if setups.total:
            return _needs_one_success(setups)
    return Verdict.RUN


def _needs_one_success(tally: Tally) -> Verdict:
    if tally.success:
        return Verdict.RUN
    return Verdict.SKIP if tally.skipped == tally.total else Verdict.UPSTREAM_FAILED

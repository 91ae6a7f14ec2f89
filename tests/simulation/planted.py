"""Bugs to put into the real code, each of which breaks one promise. They show that the checks can fail."""

from unittest.mock import patch

from tests.simulation.promises import Promise
from tradewind.engine.active_run import ActiveRun
from tradewind.engine.slots import Slots
from tradewind.engine.ticks import Ticks
from tradewind.model.runs import Outcome, Result
from tradewind.scheduler.leader import Leader
from tradewind.store.head import Head


def _late_ticks_are_dropped(real, ticks, turn):
    """A DAG with catch-up gets only the latest of the runs that it missed, like one without."""
    return ticks.timing.latest_due(real(ticks, turn), ticks._record.cursor, turn.now)


def _files_go_before_the_commit(real, leader, attempt_id, outcome):
    """After a crash in between, nothing shows that the attempt ran."""
    real(leader, attempt_id, outcome)
    leader._executor.forget(attempt_id)


def _a_stop_counts_as_an_end(real, leader, changes, recorded):
    """A cleared task starts again without waiting for its old process to die."""
    real(leader, changes, recorded)
    for attempt_id in changes.stops:
        leader.attempt_ended(attempt_id, Outcome(result=Result.FAILED))


def _the_last_command_is_missed(real, head, revision):
    """Off by one, so that the leader goes on with the rows that it held before."""
    return real(head, revision + 1)


def _slots_leak_when_pools_change(real, slots, pools):
    """What running tasks hold is forgotten."""
    pools = list(pools)
    if {pool.name: pool for pool in pools} != slots._pools:
        slots._used.clear()
        slots._holders = {key: holder._replace(needs=[]) for key, holder in slots._holders.items()}
        slots._pools = {pool.name: pool for pool in pools}
    real(slots, pools)


def _no_alarm_for_a_retry(real, active, moment, instance):
    if instance.state != "up_for_retry":
        real(active, moment, instance)


BUGS = {
    "late-ticks": (Promise.RUNS_ONCE, Ticks, "_due", _late_ticks_are_dropped),
    "early-forgetting": (Promise.STARTS_ONCE, Leader, "attempt_ended", _files_go_before_the_commit),
    "hasty-restart": (Promise.ONE_LIVE, Leader, "_act", _a_stop_counts_as_an_end),
    "stale-cache": (Promise.COMMANDS_HOLD, Head, "dags_announced_after", _the_last_command_is_missed),
    "leaked-slots": (Promise.LIMITS_HOLD, Slots, "set_pools", _slots_leak_when_pools_change),
    "missed-alarm": (Promise.RUNS_END, ActiveRun, "_set_alarm", _no_alarm_for_a_retry),
}


def planted(name):
    _, owner, method, bug = BUGS[name]
    real = getattr(owner, method)
    return patch.object(owner, method, lambda *arguments: bug(real, *arguments))

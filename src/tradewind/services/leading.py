"""A command leads for as long as it waits for something that only a leader does, unless a scheduler leads."""

import asyncio
import signal
from collections.abc import Callable

from tradewind.model.runs import TaskInstance
from tradewind.model.states import LIVE_TASK_STATES
from tradewind.scheduler.leadership import current_leader
from tradewind.scheduler.log_shipper import shipping_logs
from tradewind.scheduler.loop import schedule
from tradewind.services.installation import Installation
from tradewind.worker.attempt_files import AttemptFiles
from tradewind.worker.permits import Permits

# The end of a short wait is seen at once, and a long one takes little CPU from the tasks.
_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS, _POLL_GROWTH = 0.05, 0.25, 1.2


def lead_until(installation: Installation, is_over: Callable[[], bool]) -> bool:
    """False if a signal came first."""

    async def lead() -> bool:
        interrupted = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, interrupted.set)
        leading = asyncio.create_task(schedule(installation.settings, installation.store, backfills_only=True))
        seconds = _FIRST_POLL_SECONDS
        try:
            while not is_over():
                if interrupted.is_set():
                    return False
                if (await asyncio.wait([leading], timeout=seconds))[0]:
                    leading.result()
                seconds = min(seconds * _POLL_GROWTH, _LONGEST_POLL_SECONDS)
            return True
        finally:
            leading.cancel()
            await asyncio.wait([leading])

    with shipping_logs(installation.settings, installation.store):
        return asyncio.run(lead())


def has_leader(installation: Installation) -> bool:
    with installation.store.read() as transaction:
        return current_leader(transaction, installation.settings.home) is not None


def has_ended(installation: Installation, instance: TaskInstance) -> bool:
    """Whether the attempt that the store holds to be live is over, or never began. Only while none leads."""
    home, attempt_id = installation.settings.home, instance.attempt_id or ""
    with installation.store.read() as transaction:
        assigned = transaction.assignments.find([attempt_id]).get(attempt_id)
    if assigned and not Permits(home).find(attempt_id):
        return assigned.has_outcome
    files = AttemptFiles(home.attempts)
    status = files.status(attempt_id)
    return status is None or not status.is_alive or files.outcome(attempt_id) is not None


def record_ended_tasks(installation: Installation, dag_id: str | None) -> None:
    """Bring the store up to date with the tasks, of one DAG or all, that ended while no one led."""
    if not has_leader(installation):
        _lead_while_any(installation, dag_id, lambda instance: has_ended(installation, instance))


def see_tasks_stopped(installation: Installation, dag_id: str) -> None:
    """A task that is cleared, marked or given up has its new state at once, but only a leader stops its work."""
    _lead_while_any(installation, dag_id, lambda instance: instance.state not in LIVE_TASK_STATES)

    def no_trigger_is_left() -> bool:
        with installation.store.read() as transaction:
            return not any(each.deferral and each.dag_id == dag_id for each in transaction.callbacks.pending())

    _lead_unless(installation, no_trigger_is_left)


def _lead_while_any(installation: Installation, dag_id: str | None, is_due: Callable[[TaskInstance], bool]) -> None:
    def none_is_due() -> bool:
        with installation.store.read() as transaction:
            return not any(map(is_due, transaction.runs.instances_with_live_attempts(dag_id)))

    _lead_unless(installation, none_is_due)


def _lead_unless(installation: Installation, is_over: Callable[[], bool]) -> None:
    if not installation.is_server and not is_over() and not lead_until(installation, is_over):
        raise KeyboardInterrupt

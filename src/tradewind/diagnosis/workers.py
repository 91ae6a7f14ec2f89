"""What is known of the workers that a queued task waits for."""

from msgspec.structs import replace

from tradewind.diagnosis.inquiry import Inquiry
from tradewind.model.remedies import by_command
from tradewind.model.runs import TaskInstance
from tradewind.model.waits import Wait
from tradewind.model.words import counted, instant


def with_whereabouts(inquiry: Inquiry, instance: TaskInstance, wait: Wait) -> Wait:
    """A worker is heard only while it holds a task, so an idle one is not known."""
    assignments = inquiry.transaction.assignments
    rows = assignments.find()
    row = rows.get(instance.attempt_id or "")
    if row is None or row.queue is None:
        return wait
    if row.claimed_at:
        return replace(wait, message=f"The worker on {row.host} has taken it, which the scheduler has yet to record.")
    message = f"It waits for a worker on the queue {row.queue!r}."
    busy = [each for each in rows.values() if each.queue == row.queue and each.claimed_at and not each.ended_at]
    if busy:
        message += f" Workers are running {counted(len(busy), 'task')} of that queue."
    elif seen := assignments.sighting(row.queue):
        message += f" The last one heard on it was on {seen.host}, at {instant(seen.heard_at)}."
    else:
        message += " None has ever been heard on it."
    advice = "To start another" if busy else "To start one"
    return replace(wait, message=message, remedy=by_command(advice, "celery worker", flags=(f"--queues={row.queue}",)))

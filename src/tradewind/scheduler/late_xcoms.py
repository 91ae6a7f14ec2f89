"""XComs that a callback pushes once its try has been reported."""

from datetime import UTC, datetime

from tradewind.model.calls import Landing, PushLateXCom
from tradewind.model.errors import TradewindError
from tradewind.model.states import TaskState
from tradewind.scheduler.oversized import fault_of_late_xcom
from tradewind.store.store import Store
from tradewind.store.transaction import Transaction


def push_late(store: Store, call: PushLateXCom) -> Landing:
    if fault := fault_of_late_xcom(call.key, call.json, store.database):
        raise TradewindError(fault)
    with store.write() as transaction:
        landing = _landing(transaction, call)
        if landing is Landing.STORED:
            transaction.xcoms.write({call.after.task: {call.key: call.json}}, datetime.now(UTC))
    return landing


def _landing(transaction: Transaction, call: PushLateXCom) -> Landing:
    task, try_number, attempt_id, ended_by = call.after
    instance = transaction.runs.instance(task)
    if instance is None or instance.try_number != try_number:
        return Landing.OUTDATED
    if attempt_id and instance.attempt_id == attempt_id:
        if instance.state not in (TaskState.QUEUED, TaskState.RUNNING):
            return Landing.OUTDATED
        return Landing.TOO_EARLY if call.replaces else Landing.STORED
    if attempt_id:
        ended_by = transaction.runs.end_of_attempt(attempt_id)
    # Clearing keeps the try's number. It takes away the end, and whatever then ends the task gives it a later one.
    is_as_it_ended = instance.ended_at and ended_by and instance.ended_at <= ended_by
    return Landing.STORED if is_as_it_ended else Landing.OUTDATED

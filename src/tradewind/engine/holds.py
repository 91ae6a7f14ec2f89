"""What stops all of a DAG's runs, or all of a backfill's."""

from tradewind.model.dags import DagRecord
from tradewind.model.remedies import Remedy, by_command
from tradewind.model.waits import Reason, Wait

NO_SCHEDULER = Wait(Reason.NO_SCHEDULER, "No scheduler is running.", remedy=by_command("To start one", "scheduler"))


def set_aside(record: DagRecord) -> Wait:
    message = f"The scheduler has set the DAG aside, after a fault in Tradewind: {record.fault}"
    # Any command that changes the DAG has it taken up afresh, and this one leaves it as it is.
    switch = "dags pause" if record.paused else "dags pause --drain" if record.draining_since else "dags unpause"
    advice = "Please report that, with the traceback in the scheduler's log. To have it tried again"
    return Wait(Reason.SET_ASIDE, message, remedy=by_command(advice, switch, record.dag_id))


def file_missing(record: DagRecord) -> Wait:
    message = f"{record.fileloc} is broken or gone, or no longer makes the DAG."
    return Wait(Reason.FILE_MISSING, message, remedy=Remedy("Put the DAG back in the DAG folder, and it goes on."))


def paused(record: DagRecord) -> Wait:
    return Wait(Reason.PAUSED, "The DAG is paused.", remedy=by_command("To unpause it", "dags unpause", record.dag_id))


def draining(record: DagRecord) -> Wait:
    message = "The DAG is draining: it begins no new run, and is paused once its open runs have ended."
    return Wait(Reason.DRAINING, message, remedy=by_command("To have it go on", "dags unpause", record.dag_id))


def backfill_paused(backfill_id: int) -> Wait:
    remedy = by_command("To resume it", "backfill resume", backfill_id)
    return Wait(Reason.BACKFILL_PAUSED, f"The backfill {backfill_id} is paused.", remedy=remedy)

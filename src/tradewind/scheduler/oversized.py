"""What the database cannot hold fails the task or the file that made it, and never the leader's step."""

import logging

import msgspec
from msgspec.structs import replace

from tradewind.model.dag_files import ParsedFile
from tradewind.model.deferrals import Awakening, Resumption
from tradewind.model.runs import Outcome, Result, TaskKey
from tradewind.model.xcom_limits import MAX_NAMES_BYTES, fault_of_xcom
from tradewind.store.database import Database

_REMEDY = "raise max_allowed_packet on the MySQL server and restart Tradewind."
# Leaves room for any run's id, and for a short key of an XCom.
_MAX_IDS_BYTES = MAX_NAMES_BYTES - 4 * 250 - 60

log = logging.getLogger(__name__)


def _excess(value: object, database: Database) -> str | None:
    most = database.backend.most_value_bytes
    if most is None or (size := len(msgspec.json.encode(value))) <= most:
        return None
    return f"{size:,} bytes, and the database takes {most:,} at once"


def fitting_outcome(outcome: Outcome, database: Database) -> Outcome:
    if (excess := _excess(outcome, database)) is None:
        return outcome
    return Outcome(
        result=Result.FAILED,
        reason=f"Its XComs and other results are {excess}. Pass the name of a file instead, or {_REMEDY}",
        # A process that took itself to have failed has told of that already.
        runs_own_callbacks=outcome.runs_own_callbacks and outcome.result is Result.FAILED,
        started_at=outcome.started_at,
        ended_at=outcome.ended_at,
    )


def fitting_xcoms(pushed: dict[str, str], database: Database) -> dict[str, str]:
    """Those that are left out come again with the outcome, which they fail."""
    return {key: json for key, json in pushed.items() if _excess(json, database) is None}


def fault_of_late_xcom(key: str, json: str, database: Database) -> str | None:
    excess = _excess(json, database)
    return excess and f"The XCom {key!r} is {excess}. Pass the name of a file instead, or {_REMEDY}"


def fitting_resumption(resumption: Resumption, owner: TaskKey, database: Database) -> Resumption:
    fault = next(filter(None, (fault_of_xcom(owner, key, json) for key, json in resumption.xcoms.items())), None)
    # Its payload is stored as JSON within JSON, and is measured so.
    if excess := _excess(resumption, database):
        fault = f"The trigger's event is {excess}. Pass the name of a file instead, or {_REMEDY}"
    return Resumption(Awakening.TRIGGER_FAILED, fault) if fault else resumption


def fitting_firing(firing: Resumption, database: Database) -> Resumption:
    """A watcher's event may stand for a message that is gone, so it still triggers its runs."""
    if (excess := _excess(firing.asset_updates[0], database)) is None:
        return firing
    fault = f"The watcher's event is {excess}. Pass the name of a file instead, or {_REMEDY}"
    log.error("An update of %s is stored without its payload. %s", firing.asset_updates[0].name, fault)
    extra = {"from_trigger": True, "payload_error": fault}
    return replace(firing, asset_updates=tuple(replace(update, extra=extra) for update in firing.asset_updates))


def fitting_file(parsed: ParsedFile, database: Database) -> ParsedFile:
    for found in parsed.dags:
        if excess := _excess(found.spec, database):
            error = f"The DAG {found.spec.dag_id!r} is {excess}. Split it, or {_REMEDY}"
            return ParsedFile(replace(parsed.file, error=error))
        for task in found.spec.tasks if database.backend.engine.dialect.name == "postgresql" else ():
            if (size := len(f"{found.spec.dag_id}{task.task_id}".encode())) > _MAX_IDS_BYTES:
                error = (
                    f"The ids of the DAG {found.spec.dag_id!r} and its task {task.task_id!r} are {size:,} bytes of "
                    f"UTF-8 together, and PostgreSQL has room for {_MAX_IDS_BYTES:,}. Shorten one."
                )
                return ParsedFile(replace(parsed.file, error=error))
    return parsed

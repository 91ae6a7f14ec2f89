"""What the database cannot hold fails the task or the file that made it, and never the leader's step."""

import msgspec
from msgspec.structs import replace

from tradewind.model.dag_files import ParsedFile
from tradewind.model.runs import Outcome, Result
from tradewind.store.database import Database

_REMEDY = "raise max_allowed_packet on the MySQL server and restart Tradewind."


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


def fitting_file(parsed: ParsedFile, database: Database) -> ParsedFile:
    for found in parsed.dags:
        if excess := _excess(found.spec, database):
            error = f"The DAG {found.spec.dag_id!r} is {excess}. Split it, or {_REMEDY}"
            return ParsedFile(replace(parsed.file, error=error))
    return parsed

"""The tables as the checks see them: read with plain SQL, and with none of Tradewind's code."""

from collections import namedtuple
from datetime import UTC, datetime

ENDED_RUN = ("success", "failed")
ENDED_TASK = ("success", "failed", "skipped", "upstream_failed", "removed")
OPEN_BACKFILL = ("active", "paused")


def instant(text):
    return text and datetime.fromisoformat(text).replace(tzinfo=UTC)


def _reader(table, key, columns):
    """Gives a function that reads the table into a dict by that key."""
    row, width = namedtuple(table, f"{key} {columns}"), len(key.split())
    query = f"SELECT {', '.join(row._fields)} FROM {table} ORDER BY rowid"
    part = slice(width) if width > 1 else 0
    return lambda sqlite: {each[part]: tuple.__new__(row, each) for each in sqlite.execute(query)}


_DAGS = _reader("dag", "dag_id", "version present paused draining_since")
_RUNS = _reader("run", "dag_id run_id", "run_type state logical_date interval_start interval_end backfill_id")
_TASKS = _reader("task_instance", "dag_id run_id task_id map_index", "state try_number attempt_id pool pool_slots")
_ATTEMPTS = _reader("attempt", "id", "dag_id run_id task_id map_index live result reason")
_PASSED_TICKS = _reader("passed_tick", "id", "dag_id logical_date interval_start interval_end")
_BACKFILLS = _reader("backfill", "id", "dag_id state")
_POOLS = _reader("pool", "name", "slots include_deferred")
_EVENTS = _reader("asset_event", "id", "uri")
_DELIVERIES = _reader("asset_delivery", "dag_id event_id", "run_id")


class Rows:
    def __init__(self, sqlite):
        self.dags = _DAGS(sqlite)
        self.runs = _RUNS(sqlite)
        self.tasks = _TASKS(sqlite)
        self.attempts = _ATTEMPTS(sqlite)
        self.passed_ticks = _PASSED_TICKS(sqlite)
        self.backfills = _BACKFILLS(sqlite)
        self.pools = _POOLS(sqlite)
        self.events = _EVENTS(sqlite)
        self.deliveries = _DELIVERIES(sqlite) if self.events else {}

    def open_runs(self):
        return [run for run in self.runs.values() if run.state not in ENDED_RUN]

    def open_backfills(self):
        return [each for each in self.backfills.values() if each.state in OPEN_BACKFILL]

    def tasks_of(self, run):
        return [task for key, task in self.tasks.items() if key[:2] == run[:2]]


def task_key(attempt):
    return attempt[1:5]

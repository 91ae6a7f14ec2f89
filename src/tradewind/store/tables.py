"""The schema. Columns are named as the fields of the records in `model`. A change here needs a migration."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
    text,
)

from tradewind.model.backfills import BackfillOrder, BackfillState
from tradewind.model.callbacks import Occasion
from tradewind.model.dag_spec import DagSpec
from tradewind.model.deferrals import Deferral
from tradewind.model.runs import Result
from tradewind.model.states import Dialect, RunState, RunType, TaskState
from tradewind.model.timing import Interval, PlannedRun
from tradewind.store.column_types import Instant, Json, Word

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(referred_table_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
    }
)

_NAME = String(250)
_DIGEST = String(32)
_PATH = String(4096)

# One row. Every writer locks it first, so writes take turns on every database, as they do on SQLite.
head = Table(
    "head",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    # Grows with each write that the leader has to take up.
    Column("revision", BigInteger, nullable=False),
    Column("term", BigInteger, nullable=False),
    Column("holder", _DIGEST),
    Column("host", String(255)),
    Column("is_scheduler", Boolean, nullable=False),
    Column("expires_at", Instant),
    CheckConstraint("id = 1", name="one_row"),
)

dag_file = Table(
    "dag_file",
    metadata,
    Column("path", _PATH, primary_key=True),
    Column("sources", Json(dict[str, str]), nullable=False),
    Column("surroundings", _DIGEST, nullable=False),
    Column("error", Text),
    Column("timed_out", Boolean, nullable=False),
    Column("reads_outside_data", Boolean, nullable=False),
    Column("libraries", Json(tuple[str, ...]), nullable=False),
    Column("parsed_at", Instant, nullable=False),
)

dag_version = Table(
    "dag_version",
    metadata,
    Column("version", _DIGEST, primary_key=True),
    Column("spec", Json(DagSpec), nullable=False),
)

dag_claim = Table(
    "dag_claim",
    metadata,
    Column("dag_id", _NAME, primary_key=True),
    Column("path", _PATH, ForeignKey("dag_file.path", ondelete="CASCADE"), primary_key=True),
    Column("line", Integer, nullable=False),
    Column("version", _DIGEST, ForeignKey("dag_version.version"), nullable=False),
    Index("dag_claim_by_path", "path"),
    Index("dag_claim_by_version", "version"),
)

dag = Table(
    "dag",
    metadata,
    Column("dag_id", _NAME, primary_key=True),
    Column("fileloc", _PATH, nullable=False),
    Column("version", _DIGEST, ForeignKey("dag_version.version"), nullable=False),
    Column("present", Boolean, nullable=False),
    Column("paused", Boolean, nullable=False),
    Column("draining_since", Instant),
    Column("file_dialect", Word(Dialect)),
    Column("pinned_dialect", Word(Dialect)),
    Column("cursor", Json(Interval)),
    Column("next_run", Json(PlannedRun)),
    Column("next_run_basis", _DIGEST),
    Column("timetable_fault", Text),
    Column("fault", Text),
    Column("silent_since", Instant),
    Column("silence_reported", Boolean, nullable=False),
    # The head's revision when someone other than the leader's engine last changed this DAG's rows.
    Column("revision", BigInteger, nullable=False, server_default="0"),
    Index("dag_by_revision", "revision"),
    Index("dag_by_version", "version"),
    Index("dag_by_dialect", "present", "file_dialect"),
)

passed_tick = Table(
    "passed_tick",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("dag_id", _NAME, ForeignKey("dag.dag_id", ondelete="CASCADE"), nullable=False),
    Column("logical_date", Instant, nullable=False),
    Column("interval_start", Instant, nullable=False),
    Column("interval_end", Instant, nullable=False),
    Column("taken_by", _NAME, nullable=False),
    Index("passed_tick_by_date", "dag_id", "logical_date"),
)

backfill = Table(
    "backfill",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("dag_id", _NAME, ForeignKey("dag.dag_id", ondelete="CASCADE"), nullable=False),
    Column("order", Json(BackfillOrder), nullable=False),
    Column("dag_version", _DIGEST, ForeignKey("dag_version.version"), nullable=False),
    Column("dialect", Word(Dialect), nullable=False),
    Column("state", Word(BackfillState), nullable=False),
    Column("cursor", Instant),
    Column("total_runs", Integer, nullable=False),
    Column("finished_runs", Integer, nullable=False),
    Column("failed_runs", Integer, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("ended_at", Instant),
    Index("backfill_by_state", "state", "dag_id"),
    Index("backfill_by_version", "dag_version"),
)

run = Table(
    "run",
    metadata,
    Column("dag_id", _NAME, ForeignKey("dag.dag_id", ondelete="CASCADE"), primary_key=True),
    Column("run_id", _NAME, primary_key=True),
    Column("run_type", Word(RunType), nullable=False),
    Column("state", Word(RunState), nullable=False),
    Column("logical_date", Instant),
    Column("interval_start", Instant),
    Column("interval_end", Instant),
    Column("run_after", Instant, nullable=False),
    Column("conf", Json(dict[str, Any]), nullable=False),
    Column("dialect", Word(Dialect), nullable=False),
    Column("dag_version", _DIGEST, ForeignKey("dag_version.version"), nullable=False),
    Column("queued_at", Instant, nullable=False),
    Column("started_at", Instant),
    Column("ended_at", Instant),
    Column("backfill_id", Integer),
    Column("request_id", _DIGEST),
    Column("is_awaited", Boolean, nullable=False),
    Column("partition_key", _NAME),
    Column("partition_date", Instant),
    Column("is_test", Boolean, nullable=False),
    Column("missed", Json(tuple[str, ...]), nullable=False),
    Column("conf_secrets", Json(tuple[str, ...])),
    # NULLs never clash, so any number of runs may have no logical date.
    UniqueConstraint("dag_id", "logical_date", name="one_run_per_logical_date"),
    CheckConstraint("(state IN ('success', 'failed')) = (ended_at IS NOT NULL)", name="finished_has_an_end"),
    Index("run_by_state", "state", "dag_id", "logical_date"),
    Index("run_by_version", "dag_version"),
    Index("run_by_time", "dag_id", "run_after", "run_id"),
)

TASK_KEY = ("dag_id", "run_id", "task_id", "map_index")


def _task_key_columns(*, primary_key: bool) -> list[Column[Any]]:
    types: list[Any] = [_NAME, _NAME, _NAME, Integer]
    return [
        Column(name, kind, primary_key=primary_key, nullable=False) for name, kind in zip(TASK_KEY, types, strict=True)
    ]


def _belongs_to_task_instance() -> ForeignKeyConstraint:
    return ForeignKeyConstraint(TASK_KEY, [f"task_instance.{name}" for name in TASK_KEY], ondelete="CASCADE")


task_instance = Table(
    "task_instance",
    metadata,
    *_task_key_columns(primary_key=True),
    Column("state", Word(TaskState)),
    Column("try_number", Integer, nullable=False),
    Column("max_tries", Integer, nullable=False),
    Column("attempt_id", _DIGEST),
    Column("pool", String(256), nullable=False),
    Column("pool_slots", Integer, nullable=False),
    Column("not_before", Instant),
    Column("started_at", Instant),
    Column("ended_at", Instant),
    Column("reason", Text),
    Column("label", Text),
    Column("output_length", Integer),
    Column("skips", Json(tuple[str, ...]), nullable=False),
    Column("deferral", Json(Deferral)),
    Column("reschedules", Integer, nullable=False),
    Column("first_poked_at", Instant),
    ForeignKeyConstraint(["dag_id", "run_id"], ["run.dag_id", "run.run_id"], ondelete="CASCADE"),
    CheckConstraint("state <> 'running' OR attempt_id IS NOT NULL", name="running_has_an_attempt"),
    # Without the successes it stays small, so that it costs a task next to nothing. MySQL has to hold them too.
    # PostgreSQL gets the condition from the migration. Naming it here would have every command import that dialect.
    Index("task_instance_by_state", "state", "dag_id", sqlite_where=text("state <> 'success'")),
)

attempt = Table(
    "attempt",
    metadata,
    Column("id", _DIGEST, primary_key=True),
    *_task_key_columns(primary_key=False),
    Column("try_number", Integer, nullable=False),
    # True, or NULL once it has ended: NULLs never clash, and unlike a partial index that holds on every database.
    Column("live", Boolean),
    Column("host", String(255), nullable=False),
    Column("started_at", Instant, nullable=False),
    Column("ended_at", Instant),
    Column("result", Word(Result)),
    Column("reason", Text),
    _belongs_to_task_instance(),
    UniqueConstraint(*TASK_KEY, "live", name="one_live_attempt"),
    CheckConstraint("(live IS NULL) = (result IS NOT NULL)", name="ended_has_a_result"),
    Index("attempt_by_liveness", "live"),
)

xcom = Table(
    "xcom",
    metadata,
    *_task_key_columns(primary_key=True),
    Column("key", String(512), primary_key=True),
    Column("json", Text, nullable=False),
    Column("written_at", Instant, nullable=False),
    _belongs_to_task_instance(),
)

task_state_store = Table(
    "task_state_store",
    metadata,
    *_task_key_columns(primary_key=True),
    Column("key", String(512), primary_key=True),
    Column("json", Text, nullable=False),
    Column("expires_at", Instant),
    _belongs_to_task_instance(),
)

asset_state_store = Table(
    "asset_state_store",
    metadata,
    # A name can be longer than an index allows.
    Column("name_digest", _DIGEST, primary_key=True),
    Column("key", String(512), primary_key=True),
    Column("json", Text, nullable=False),
    Column("expires_at", Instant),
)

callback = Table(
    "callback",
    metadata,
    Column("id", _DIGEST, primary_key=True),
    Column("occasion", Word(Occasion), nullable=False),
    Column("dag_id", _NAME, ForeignKey("dag.dag_id", ondelete="CASCADE"), nullable=False),
    # No foreign key, as the alarm for silence has no stored run.
    Column("run_id", _NAME, nullable=False),
    Column("fileloc", _PATH, nullable=False),
    Column("task_id", _NAME),
    Column("map_index", Integer, nullable=False),
    Column("try_number", Integer, nullable=False),
    Column("reason", Text),
    Column("late_task_ids", Json(tuple[str, ...]), nullable=False),
    Column("deadline_index", Integer),
    Column("created_at", Instant, nullable=False),
    Column("deferral", Json(Deferral)),
)

asset_event = Table(
    "asset_event",
    metadata,
    Column("id", _DIGEST, primary_key=True),
    Column("name", String(1500), nullable=False),
    Column("uri", String(3000), nullable=False),
    Column("extra", Json(dict[str, Any]), nullable=False),
    Column("aliases", Json(tuple[str, ...]), nullable=False),
    Column("timestamp", Instant, nullable=False),
    Column("source_dag_id", _NAME, nullable=False),
    Column("source_run_id", _NAME, nullable=False),
    Column("source_task_id", _NAME, nullable=False),
    Column("source_map_index", Integer, nullable=False),
    Column("source_interval_start", Instant),
    Column("source_interval_end", Instant),
    Column("partition_key", _NAME),
    Column("partition_date", Instant),
    Index("asset_event_by_time", "timestamp"),
    Index("asset_event_by_source", "source_dag_id", "source_run_id"),
)

# The names by which an event is found. They are digests, as a URI can be longer than an index allows.
asset_event_name = Table(
    "asset_event_name",
    metadata,
    Column("digest", _DIGEST, primary_key=True),
    Column("event_id", _DIGEST, ForeignKey("asset_event.id", ondelete="CASCADE"), primary_key=True),
    Index("asset_event_name_by_event", "event_id"),
)

# An event on its way to a DAG that is scheduled on it. Its key lets it trigger only one run of that DAG.
asset_delivery = Table(
    "asset_delivery",
    metadata,
    Column("event_id", _DIGEST, ForeignKey("asset_event.id", ondelete="CASCADE"), primary_key=True),
    Column("dag_id", _NAME, ForeignKey("dag.dag_id", ondelete="CASCADE"), primary_key=True),
    # NULL while it waits.
    Column("run_id", _NAME),
    # False once a run has been made without it: it then waits for the next, but does not help to trigger one.
    Column("counts", Boolean, nullable=False),
    Index("asset_delivery_by_run", "run_id", "dag_id"),
)

# An event's part in a run of a partitioned DAG. It may have one for many keys, and its delivery waits for the last.
partition_use = Table(
    "partition_use",
    metadata,
    Column("event_id", _DIGEST, ForeignKey("asset_event.id", ondelete="CASCADE"), primary_key=True),
    Column("dag_id", _NAME, ForeignKey("dag.dag_id", ondelete="CASCADE"), primary_key=True),
    Column("partition_key", _NAME, primary_key=True),
    Column("run_id", _NAME, nullable=False),
    Index("partition_use_by_run", "dag_id", "run_id"),
)

variable = Table(
    "variable",
    metadata,
    Column("key", _NAME, primary_key=True),
    Column("sealed_value", Text, nullable=False),
    Column("description", Text),
)

connection = Table(
    "connection",
    metadata,
    Column("conn_id", _NAME, primary_key=True),
    # The whole record, since a host or a login can be a secret too.
    Column("sealed_record", Text, nullable=False),
)

pool = Table(
    "pool",
    metadata,
    Column("name", String(256), primary_key=True),
    Column("slots", Integer, nullable=False),
    Column("description", Text, nullable=False),
    Column("include_deferred", Boolean, nullable=False),
)

"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    is_mysql = op.get_bind().dialect.name == "mysql"
    op.create_table(
        "account",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("username", sa.String(length=250), nullable=False),
        sa.Column("login", sa.String(length=250), nullable=False),
        sa.Column("email", sa.String(length=250), nullable=False),
        sa.Column("first_name", sa.String(length=250), nullable=False),
        sa.Column("last_name", sa.String(length=250), nullable=False),
        sa.Column("roles", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_account")),
    )
    op.create_index("account_by_login", "account", ["login"], unique=True)
    op.create_table(
        "asset_event",
        sa.Column("id", sa.String(length=32), nullable=False),
        sa.Column("name", sa.String(length=1500), nullable=False),
        sa.Column("uri", sa.String(length=3000), nullable=False),
        sa.Column("extra", sa.Text(), nullable=False),
        sa.Column("aliases", sa.Text(), nullable=False),
        sa.Column("timestamp", sa.DateTime(), nullable=False),
        sa.Column("source_dag_id", sa.String(length=250), nullable=False),
        sa.Column("source_run_id", sa.String(length=250), nullable=False),
        sa.Column("source_task_id", sa.String(length=250), nullable=False),
        sa.Column("source_map_index", sa.Integer(), nullable=False),
        sa.Column("source_interval_start", sa.DateTime(), nullable=True),
        sa.Column("source_interval_end", sa.DateTime(), nullable=True),
        sa.Column("partition_key", sa.String(length=250), nullable=True),
        sa.Column("partition_date", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_asset_event")),
    )
    op.create_index("asset_event_by_source", "asset_event", ["source_dag_id", "source_run_id"], unique=False)
    op.create_index("asset_event_by_time", "asset_event", ["timestamp"], unique=False)
    op.create_table(
        "asset_state_store",
        sa.Column("name_digest", sa.String(length=32), nullable=False),
        sa.Column("key", sa.String(length=512), nullable=False),
        sa.Column("json", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("name_digest", "key", name=op.f("pk_asset_state_store")),
    )
    op.create_table(
        "audit_entry",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("username", sa.String(length=250), nullable=False),
        sa.Column("event", sa.String(length=250), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("dag_id", sa.String(length=250), nullable=True),
        sa.Column("status", sa.Integer(), nullable=True),
        sa.Column("address", sa.String(length=250), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit_entry")),
    )
    op.create_index("audit_entry_by_dag", "audit_entry", ["dag_id", "id"], unique=False)
    op.create_index("audit_entry_by_user", "audit_entry", ["username", "id"], unique=False)
    op.create_table(
        "connection",
        sa.Column("conn_id", sa.String(length=250), nullable=False),
        sa.Column("sealed_record", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("conn_id", name=op.f("pk_connection")),
    )
    op.create_table(
        "dag_file",
        sa.Column("path", sa.String(length=4096), nullable=False),
        sa.Column("sources", sa.Text(), nullable=False),
        sa.Column("surroundings", sa.String(length=32), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("timed_out", sa.Boolean(), nullable=False),
        sa.Column("reads_outside_data", sa.Boolean(), nullable=False),
        sa.Column("libraries", sa.Text(), nullable=False),
        sa.Column("parsed_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("path", name=op.f("pk_dag_file")),
    )
    op.create_table(
        "dag_version",
        sa.Column("version", sa.String(length=32), nullable=False),
        sa.Column("spec", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("version", name=op.f("pk_dag_version")),
    )
    op.create_table(
        "head",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("term", sa.BigInteger(), nullable=False),
        sa.Column("holder", sa.String(length=32), nullable=True),
        sa.Column("host", sa.String(length=255), nullable=True),
        sa.Column("is_scheduler", sa.Boolean(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=True),
        *([sa.Column("writes", sa.BigInteger(), server_default="0", nullable=False)] if is_mysql else []),
        sa.CheckConstraint("id = 1", name=op.f("ck_head_one_row")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_head")),
    )
    op.create_table(
        "pool",
        sa.Column("name", sa.String(length=256), nullable=False),
        sa.Column("slots", sa.Integer(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("include_deferred", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_pool")),
    )
    op.create_table(
        "role",
        sa.Column("name", sa.String(length=250), nullable=False),
        sa.Column("permissions", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_role")),
    )
    op.create_table(
        "variable",
        sa.Column("key", sa.String(length=250), nullable=False),
        sa.Column("sealed_value", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_variable")),
    )
    op.create_table(
        "asset_event_name",
        sa.Column("digest", sa.String(length=32), nullable=False),
        sa.Column("event_id", sa.String(length=32), nullable=False),
        sa.ForeignKeyConstraint(
            ["event_id"], ["asset_event.id"], name=op.f("fk_asset_event_name_asset_event"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("digest", "event_id", name=op.f("pk_asset_event_name")),
    )
    op.create_index("asset_event_name_by_event", "asset_event_name", ["event_id"], unique=False)
    op.create_table(
        "dag",
        sa.Column("dag_id", sa.String(length=250), nullable=False),
        sa.Column("fileloc", sa.String(length=4096), nullable=False),
        sa.Column("version", sa.String(length=32), nullable=False),
        sa.Column("present", sa.Boolean(), nullable=False),
        sa.Column("paused", sa.Boolean(), nullable=False),
        sa.Column("draining_since", sa.DateTime(), nullable=True),
        sa.Column("file_dialect", sa.String(length=32), nullable=True),
        sa.Column("pinned_dialect", sa.String(length=32), nullable=True),
        sa.Column("cursor", sa.Text(), nullable=True),
        sa.Column("next_run", sa.Text(), nullable=True),
        sa.Column("next_run_basis", sa.String(length=32), nullable=True),
        sa.Column("timetable_fault", sa.Text(), nullable=True),
        sa.Column("fault", sa.Text(), nullable=True),
        sa.Column("silent_since", sa.DateTime(), nullable=True),
        sa.Column("silence_reported", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.BigInteger(), server_default="0", nullable=False),
        sa.ForeignKeyConstraint(["version"], ["dag_version.version"], name=op.f("fk_dag_dag_version")),
        sa.PrimaryKeyConstraint("dag_id", name=op.f("pk_dag")),
    )
    op.create_index("dag_by_dialect", "dag", ["present", "file_dialect"], unique=False)
    op.create_index("dag_by_revision", "dag", ["revision"], unique=False)
    op.create_index("dag_by_version", "dag", ["version"], unique=False)
    op.create_table(
        "dag_claim",
        sa.Column("dag_id", sa.String(length=250), nullable=False),
        sa.Column("path", sa.String(length=4096), nullable=False),
        sa.Column("line", sa.Integer(), nullable=False),
        sa.Column("version", sa.String(length=32), nullable=False),
        sa.ForeignKeyConstraint(["path"], ["dag_file.path"], name=op.f("fk_dag_claim_dag_file"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["version"], ["dag_version.version"], name=op.f("fk_dag_claim_dag_version")),
        sa.PrimaryKeyConstraint("dag_id", "path", name=op.f("pk_dag_claim")),
    )
    op.create_index("dag_claim_by_path", "dag_claim", ["path"], unique=False)
    op.create_index("dag_claim_by_version", "dag_claim", ["version"], unique=False)
    op.create_table(
        "web_session",
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("account_id", sa.Integer(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["account_id"], ["account.id"], name=op.f("fk_web_session_account"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_web_session")),
    )
    op.create_index("web_session_by_account", "web_session", ["account_id"], unique=False)
    op.create_index("web_session_by_expiry", "web_session", ["expires_at"], unique=False)
    op.create_table(
        "asset_delivery",
        sa.Column("event_id", sa.String(length=32), nullable=False),
        sa.Column("dag_id", sa.String(length=250), nullable=False),
        sa.Column("run_id", sa.String(length=250), nullable=True),
        sa.Column("counts", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["dag_id"], ["dag.dag_id"], name=op.f("fk_asset_delivery_dag"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["event_id"], ["asset_event.id"], name=op.f("fk_asset_delivery_asset_event"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("event_id", "dag_id", name=op.f("pk_asset_delivery")),
    )
    op.create_index("asset_delivery_by_run", "asset_delivery", ["run_id", "dag_id"], unique=False)
    op.create_table(
        "backfill",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("dag_id", sa.String(length=250), nullable=False),
        sa.Column("order", sa.Text(), nullable=False),
        sa.Column("dag_version", sa.String(length=32), nullable=False),
        sa.Column("dialect", sa.String(length=32), nullable=False),
        sa.Column("state", sa.String(length=32), nullable=False),
        sa.Column("cursor", sa.DateTime(), nullable=True),
        sa.Column("total_runs", sa.Integer(), nullable=False),
        sa.Column("finished_runs", sa.Integer(), nullable=False),
        sa.Column("failed_runs", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("ended_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["dag_id"], ["dag.dag_id"], name=op.f("fk_backfill_dag"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["dag_version"], ["dag_version.version"], name=op.f("fk_backfill_dag_version")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_backfill")),
    )
    op.create_index("backfill_by_state", "backfill", ["state", "dag_id"], unique=False)
    op.create_index("backfill_by_version", "backfill", ["dag_version"], unique=False)
    op.create_table(
        "callback",
        sa.Column("id", sa.String(length=32), nullable=False),
        sa.Column("occasion", sa.String(length=32), nullable=False),
        sa.Column("dag_id", sa.String(length=250), nullable=False),
        sa.Column("run_id", sa.String(length=250), nullable=False),
        sa.Column("fileloc", sa.String(length=4096), nullable=False),
        sa.Column("task_id", sa.String(length=250), nullable=True),
        sa.Column("map_index", sa.Integer(), nullable=False),
        sa.Column("try_number", sa.Integer(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("late_task_ids", sa.Text(), nullable=False),
        sa.Column("deadline_index", sa.Integer(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["dag_id"], ["dag.dag_id"], name=op.f("fk_callback_dag"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_callback")),
    )
    op.create_table(
        "partition_use",
        sa.Column("event_id", sa.String(length=32), nullable=False),
        sa.Column("dag_id", sa.String(length=250), nullable=False),
        sa.Column("partition_key", sa.String(length=250), nullable=False),
        sa.Column("run_id", sa.String(length=250), nullable=False),
        sa.ForeignKeyConstraint(["dag_id"], ["dag.dag_id"], name=op.f("fk_partition_use_dag"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["event_id"], ["asset_event.id"], name=op.f("fk_partition_use_asset_event"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("event_id", "dag_id", "partition_key", name=op.f("pk_partition_use")),
    )
    op.create_index("partition_use_by_run", "partition_use", ["dag_id", "run_id"], unique=False)
    op.create_table(
        "passed_tick",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("dag_id", sa.String(length=250), nullable=False),
        sa.Column("logical_date", sa.DateTime(), nullable=False),
        sa.Column("interval_start", sa.DateTime(), nullable=False),
        sa.Column("interval_end", sa.DateTime(), nullable=False),
        sa.Column("taken_by", sa.String(length=250), nullable=False),
        sa.ForeignKeyConstraint(["dag_id"], ["dag.dag_id"], name=op.f("fk_passed_tick_dag"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_passed_tick")),
    )
    op.create_index("passed_tick_by_date", "passed_tick", ["dag_id", "logical_date"], unique=False)
    op.create_table(
        "run",
        sa.Column("dag_id", sa.String(length=250), nullable=False),
        sa.Column("run_id", sa.String(length=250), nullable=False),
        sa.Column("run_type", sa.String(length=32), nullable=False),
        sa.Column("state", sa.String(length=32), nullable=False),
        sa.Column("logical_date", sa.DateTime(), nullable=True),
        sa.Column("interval_start", sa.DateTime(), nullable=True),
        sa.Column("interval_end", sa.DateTime(), nullable=True),
        sa.Column("run_after", sa.DateTime(), nullable=False),
        sa.Column("conf", sa.Text(), nullable=False),
        sa.Column("dialect", sa.String(length=32), nullable=False),
        sa.Column("dag_version", sa.String(length=32), nullable=False),
        sa.Column("queued_at", sa.DateTime(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=True),
        sa.Column("ended_at", sa.DateTime(), nullable=True),
        sa.Column("backfill_id", sa.Integer(), nullable=True),
        sa.Column("request_id", sa.String(length=32), nullable=True),
        sa.Column("is_awaited", sa.Boolean(), nullable=False),
        sa.Column("partition_key", sa.String(length=250), nullable=True),
        sa.Column("partition_date", sa.DateTime(), nullable=True),
        sa.Column("is_test", sa.Boolean(), nullable=False),
        sa.Column("missed", sa.Text(), nullable=False),
        sa.CheckConstraint(
            "(state IN ('success', 'failed')) = (ended_at IS NOT NULL)", name=op.f("ck_run_finished_has_an_end")
        ),
        sa.ForeignKeyConstraint(["dag_id"], ["dag.dag_id"], name=op.f("fk_run_dag"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["dag_version"], ["dag_version.version"], name=op.f("fk_run_dag_version")),
        sa.PrimaryKeyConstraint("dag_id", "run_id", name=op.f("pk_run")),
        sa.UniqueConstraint("dag_id", "logical_date", name="one_run_per_logical_date"),
    )
    op.create_index("run_by_state", "run", ["state", "dag_id", "logical_date"], unique=False)
    op.create_index("run_by_time", "run", ["dag_id", "run_after", "run_id"], unique=False)
    op.create_index("run_by_version", "run", ["dag_version"], unique=False)
    op.create_table(
        "task_instance",
        sa.Column("dag_id", sa.String(length=250), nullable=False),
        sa.Column("run_id", sa.String(length=250), nullable=False),
        sa.Column("task_id", sa.String(length=250), nullable=False),
        sa.Column("map_index", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(length=32), nullable=True),
        sa.Column("try_number", sa.Integer(), nullable=False),
        sa.Column("max_tries", sa.Integer(), nullable=False),
        sa.Column("attempt_id", sa.String(length=32), nullable=True),
        sa.Column("pool", sa.String(length=256), nullable=False),
        sa.Column("pool_slots", sa.Integer(), nullable=False),
        sa.Column("not_before", sa.DateTime(), nullable=True),
        sa.Column("started_at", sa.DateTime(), nullable=True),
        sa.Column("ended_at", sa.DateTime(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("label", sa.Text(), nullable=True),
        sa.Column("output_length", sa.Integer(), nullable=True),
        sa.Column("skips", sa.Text(), nullable=False),
        sa.Column("deferral", sa.Text(), nullable=True),
        sa.Column("reschedules", sa.Integer(), nullable=False),
        sa.Column("first_poked_at", sa.DateTime(), nullable=True),
        sa.CheckConstraint(
            "state <> 'running' OR attempt_id IS NOT NULL", name=op.f("ck_task_instance_running_has_an_attempt")
        ),
        sa.ForeignKeyConstraint(
            ["dag_id", "run_id"], ["run.dag_id", "run.run_id"], name=op.f("fk_task_instance_run"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dag_id", "run_id", "task_id", "map_index", name=op.f("pk_task_instance")),
    )
    op.create_table(
        "attempt",
        sa.Column("id", sa.String(length=32), nullable=False),
        sa.Column("dag_id", sa.String(length=250), nullable=False),
        sa.Column("run_id", sa.String(length=250), nullable=False),
        sa.Column("task_id", sa.String(length=250), nullable=False),
        sa.Column("map_index", sa.Integer(), nullable=False),
        sa.Column("try_number", sa.Integer(), nullable=False),
        sa.Column("live", sa.Boolean(), nullable=True),
        sa.Column("host", sa.String(length=255), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=False),
        sa.Column("ended_at", sa.DateTime(), nullable=True),
        sa.Column("result", sa.String(length=32), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.CheckConstraint("(live IS NULL) = (result IS NOT NULL)", name=op.f("ck_attempt_ended_has_a_result")),
        sa.ForeignKeyConstraint(
            ["dag_id", "run_id", "task_id", "map_index"],
            ["task_instance.dag_id", "task_instance.run_id", "task_instance.task_id", "task_instance.map_index"],
            name=op.f("fk_attempt_task_instance"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_attempt")),
        sa.UniqueConstraint("dag_id", "run_id", "task_id", "map_index", "live", name="one_live_attempt"),
    )
    op.create_index("attempt_by_liveness", "attempt", ["live"], unique=False)
    op.create_table(
        "task_state_store",
        sa.Column("dag_id", sa.String(length=250), nullable=False),
        sa.Column("run_id", sa.String(length=250), nullable=False),
        sa.Column("task_id", sa.String(length=250), nullable=False),
        sa.Column("map_index", sa.Integer(), nullable=False),
        sa.Column("key", sa.String(length=512), nullable=False),
        sa.Column("json", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(
            ["dag_id", "run_id", "task_id", "map_index"],
            ["task_instance.dag_id", "task_instance.run_id", "task_instance.task_id", "task_instance.map_index"],
            name=op.f("fk_task_state_store_task_instance"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("dag_id", "run_id", "task_id", "map_index", "key", name=op.f("pk_task_state_store")),
    )
    op.create_table(
        "xcom",
        sa.Column("dag_id", sa.String(length=250), nullable=False),
        sa.Column("run_id", sa.String(length=250), nullable=False),
        sa.Column("task_id", sa.String(length=250), nullable=False),
        sa.Column("map_index", sa.Integer(), nullable=False),
        sa.Column("key", sa.String(length=512), nullable=False),
        sa.Column("json", sa.Text(), nullable=False),
        sa.Column("written_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dag_id", "run_id", "task_id", "map_index"],
            ["task_instance.dag_id", "task_instance.run_id", "task_instance.task_id", "task_instance.map_index"],
            name=op.f("fk_xcom_task_instance"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("dag_id", "run_id", "task_id", "map_index", "key", name=op.f("pk_xcom")),
    )
    op.execute("INSERT INTO head (id, revision, term, is_scheduler) VALUES (1, 0, 0, false)")

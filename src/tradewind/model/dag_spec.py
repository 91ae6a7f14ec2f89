"""What the scheduler knows of a DAG without running its file.

Specs are stored as JSON without their defaults, so a field's name and default are a stored format.
"""

import hashlib
from datetime import datetime

import msgspec
from msgspec import Struct

from tradewind.model.schedule_spec import TimingSpec
from tradewind.model.states import Dialect, TriggerRule

DEFAULT_POOL = "default_pool"


class RetryPolicy(Struct, frozen=True, omit_defaults=True):
    retries: int = 0
    delay_seconds: float = 300
    # What each wait is multiplied by; 0 keeps the wait constant.
    backoff_factor: float = 0
    max_delay_seconds: float | None = None


class TaskSpec(Struct, frozen=True, omit_defaults=True):
    task_id: str
    operator: str
    upstream: tuple[str, ...] = ()
    trigger_rule: TriggerRule = TriggerRule.ALL_SUCCESS
    retry: RetryPolicy = RetryPolicy()
    # Set only where the task's own dates are narrower than those of the DAG's `timing`.
    start_date: datetime | None = None
    end_date: datetime | None = None
    # It has no code to run, so it succeeds without a process.
    is_empty: bool = False
    depends_on_past: bool = False
    ignore_first_depends_on_past: bool = False
    wait_for_downstream: bool = False
    pool: str = DEFAULT_POOL
    pool_slots: int = 1
    # With the weight rule already applied.
    priority: int = 1
    max_active_per_dag: int | None = None
    max_active_per_run: int | None = None


class DagSpec(Struct, frozen=True, omit_defaults=True):
    dag_id: str
    timing: TimingSpec
    # In topological order.
    tasks: tuple[TaskSpec, ...] = ()
    # What the file itself shows of its dialect, if anything.
    file_dialect: Dialect | None = None
    max_active_runs: int = 16
    max_active_tasks: int = 16
    run_timeout_seconds: float | None = None
    max_consecutive_failed_runs: int = 0
    paused_at_creation: bool = True
    display_name: str | None = None
    description: str | None = None
    doc_md: str | None = None
    owners: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    # Role name to permissions.
    access_control: dict[str, tuple[str, ...]] = {}


def version_of(spec: DagSpec) -> str:
    """A name for this exact content."""
    return hashlib.blake2b(msgspec.json.encode(spec, order="deterministic"), digest_size=16).hexdigest()

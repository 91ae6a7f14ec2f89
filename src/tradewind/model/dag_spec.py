"""What the scheduler knows of a DAG without running its file.

Specs are stored as JSON without their defaults, so a field's name and default are a stored format.
"""

import hashlib
from datetime import datetime
from typing import Any, Literal

import msgspec
from msgspec import Struct

from tradewind.model.assets import AliasRef, AssetCondition, AssetRef, WatcherSpec
from tradewind.model.links import TaskLink
from tradewind.model.mapping import Expansion
from tradewind.model.partitions import AssetPartitions, CronPartitions
from tradewind.model.schedule_spec import TimingSpec
from tradewind.model.states import Dialect, TriggerRule

DEFAULT_POOL = "default_pool"
DEFAULT_QUEUE = "default"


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
    # Where it changes: after one try, after two, and so on. The last holds from then on.
    later_priorities: tuple[int, ...] = ()
    max_active_per_dag: int | None = None
    max_active_per_run: int | None = None
    # With depends_on_past, it is not skipped by its rule until the past allows it to run.
    waits_for_past_before_skipping: bool = False
    # The innermost group that it is in.
    group_id: str | None = None
    expansion: Expansion | None = None
    is_setup: bool = False
    is_teardown: bool = False
    # A teardown counts for the run's state only with this.
    teardown_fails_run: bool = False
    # Setups further upstream that must succeed too, whatever its rule.
    indirect_setups: tuple[str, ...] = ()
    # For a teardown: the tasks further upstream, between its setups and it, that must have ended too.
    indirect_scope: tuple[str, ...] = ()
    # It has a callback or an email address for its end, which must be used even if its process dies.
    has_callbacks: bool = False
    # One of them pushes an XCom, which the tasks after it are to see. So they run before its result is reported.
    calls_back_first: bool = False
    sla_seconds: float | None = None
    inlets: tuple[AssetRef | AliasRef, ...] = ()
    outlets: tuple[AssetRef | AliasRef, ...] = ()
    link: TaskLink | None = None
    queue: str = DEFAULT_QUEUE

    def priority_after(self, tries: int) -> int:
        return (self.priority, *self.later_priorities[:tries])[-1]


class GroupSpec(Struct, frozen=True, omit_defaults=True):
    group_id: str
    parent_id: str | None = None
    label: str | None = None
    tooltip: str | None = None


class ParamSpec(Struct, frozen=True, omit_defaults=True):
    # JSON Schema.
    schema: dict[str, Any] = {}
    # JSON text. None where it has no default, so that a run has to give a value.
    default: str | None = None
    description: str | None = None


class DeadlineSpec(Struct, frozen=True, omit_defaults=True):
    """Missed if the run has not ended `after_seconds` from its reference."""

    reference: Literal["logical_date", "queued_at", "fixed"]
    after_seconds: float
    fixed: datetime | None = None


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
    # How long it may go without a success.
    max_silence_seconds: float | None = None
    paused_at_creation: bool = True
    display_name: str | None = None
    description: str | None = None
    doc_md: str | None = None
    owners: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    # Role name to permissions.
    access_control: dict[str, tuple[str, ...]] = {}
    groups: tuple[GroupSpec, ...] = ()
    # Upstream id, downstream id, label.
    edge_labels: tuple[tuple[str, str, str], ...] = ()
    params: dict[str, ParamSpec] = {}
    # Updates that meet it make a run, beside any that `timing` makes.
    asset_condition: AssetCondition | None = None
    partitions: AssetPartitions | CronPartitions | None = None
    # Of every asset that it names.
    watchers: tuple[WatcherSpec, ...] = ()
    # When a task fails, all others but teardowns are ended.
    fail_fast: bool = False
    renders_native_objects: bool = False
    has_success_callback: bool = False
    has_failure_callback: bool = False
    deadlines: tuple[DeadlineSpec, ...] = ()
    # Set for the DAG inside a SubDagOperator.
    parent_dag_id: str | None = None


def version_of(spec: DagSpec) -> str:
    """A name for this exact content."""
    return hashlib.blake2b(msgspec.json.encode(spec, order="deterministic"), digest_size=16).hexdigest()

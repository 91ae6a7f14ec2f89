"""Random DAGs, and the edits that people make to them."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from tests.simulation.ticks import ONCE, Cron, Schedule
from tradewind.model.assets import AssetRef, WatcherSpec
from tradewind.model.dag_spec import DagSpec, RetryPolicy, TaskSpec
from tradewind.model.mapping import Expansion, FixedLength, OutputLength
from tradewind.model.schedule_spec import CronSchedule, DeltaSchedule, NoSchedule, OnceSchedule, TimingSpec
from tradewind.model.states import Dialect, TriggerRule

FEATURES = (
    *("trigger rules", "retries", "mapping", "mapped groups", "branches", "empty tasks", "fail fast", "callbacks"),
    *("pools", "parallelism", "max_active_tasks", "max_active_runs", "limits of a task", "depends_on_past"),
    *("reschedules", "deferrals", "assets", "run timeouts", "pausing after failures", "second DAG", "workers"),
)
POOL = "small"
ASSET = AssetRef(name="table", uri="table")
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
# No retry, poke, deferral or timeout lies further ahead.
LONGEST_WAIT = timedelta(minutes=5)

# Each zone with instants at which its clocks change, if they do.
_ZONES = {
    "UTC": ["2024-02-29T00:00"],
    "Asia/Kolkata": ["2023-12-31T18:30"],
    "Europe/Berlin": ["2024-03-31T01:00", "2024-10-27T01:00"],
    "America/New_York": ["2024-03-10T07:00", "2024-11-03T06:00"],
    "Australia/Lord_Howe": ["2024-04-06T15:00", "2024-10-05T15:30"],
}
# A world keeps to one pace, so that an edit never leaves it a hundred runs to catch up with.
_RULES = {
    HOUR: [Cron(0), Cron(30), Cron(15, tuple(range(0, 24, 2))), HOUR, 1.5 * HOUR],
    DAY: [Cron(0, (0,)), Cron(30, (1,)), Cron(15, (2,)), Cron(30, (2, 14)), DAY],
}


class Source(NamedTuple):
    """One version of a file: what Tradewind is told, and its schedule as the checks read it."""

    spec: DagSpec
    schedule: Schedule

    def task(self, task_id):
        return next((each for each in self.spec.tasks if each.task_id == task_id), None)


class Author:
    def __init__(self, chance, features):
        self._chance, self._features = chance, features
        self._zone = chance.choice(list(_ZONES))
        self.pace = chance.choice(list(_RULES))
        change = datetime.fromisoformat(chance.choice(_ZONES[self._zone])).replace(tzinfo=UTC)
        self.beginning = change + self._minutes(-1.5, 1.5)

    def _minutes(self, least_paces, most_paces):
        return timedelta(minutes=self.pace * self._chance.uniform(least_paces, most_paces) // timedelta(minutes=1))

    def _uses(self, feature, share=0.5):
        return feature in self._features and self._chance.random() < share

    def first_versions(self):
        sources = [self._new("a")]
        if "assets" in self._features or "second DAG" in self._features:
            sources.append(self._new("b"))
        return sources

    def _new(self, dag_id):
        chance = self._chance
        dialect, consumes = chance.choice(list(Dialect)), dag_id == "b" and "assets" in self._features
        spec = DagSpec(
            dag_id,
            TimingSpec(NoSchedule()),
            file_dialect=dialect,
            paused_at_creation=False,
            asset_condition=ASSET if consumes else None,
            watchers=(WatcherSpec("watcher", ASSET, 0, "digest"),) if consumes and self._chance.random() < 0.5 else (),
            has_success_callback=self._uses("callbacks"),
            has_failure_callback=self._uses("callbacks"),
        )
        is_airflow_2 = dialect is Dialect.AIRFLOW_2
        start = self.beginning - self._minutes(0.6 + is_airflow_2, 2.2 + is_airflow_2)
        source = Source(spec, Schedule(None, self._zone, start, True, is_airflow_2))
        if consumes:
            source = _scheduled(source, None, False)
        else:
            source = _scheduled(source, ONCE, True) if chance.random() < 0.15 else self.with_other_schedule(source)
        return self.with_other_limits(self.with_other_tasks(source))

    def with_other_schedule(self, source):
        if source.schedule.rule == ONCE:
            return source
        rule = self._chance.choice(_RULES[self.pace]) if self._chance.random() < 0.95 else None
        # Without catch-up, Airflow counts a duration from 1970 or from whenever it happens to look.
        needs_catchup = isinstance(rule, timedelta) and source.spec.file_dialect is not Dialect.NATIVE
        return _scheduled(source, rule, needs_catchup or self._chance.random() < 0.55)

    def with_other_limits(self, source):
        chance = self._chance
        spec = replace(
            source.spec,
            max_active_runs=chance.randint(1, 2) if self._uses("max_active_runs", 0.9) else 16,
            max_active_tasks=chance.randint(1, 2) if self._uses("max_active_tasks", 0.9) else 16,
            run_timeout_seconds=chance.choice([10, 120]) if self._uses("run timeouts", 0.8) else None,
            max_consecutive_failed_runs=chance.randint(1, 2) if self._uses("pausing after failures") else 0,
            fail_fast=self._uses("fail fast"),
        )
        return source._replace(spec=spec)

    def with_other_tasks(self, source):
        tasks = []
        for number in range(self._chance.choice([1, 1, 2, 2, 2, 3, 3, 4, 5] if source.spec.dag_id == "a" else [1, 2])):
            tasks.append(self._task(f"t{number}", tasks, may_produce=source.spec.dag_id == "a"))
        return source._replace(spec=replace(source.spec, tasks=tuple(tasks)))

    def _task(self, task_id, earlier, may_produce):
        chance, uses = self._chance, self._uses
        upstream = {each.task_id for each in earlier if chance.random() < 0.5}
        group = earlier[-1].expansion if earlier else None
        expansion = None
        if group and group.group_id and chance.random() < 0.7:
            expansion = group
            upstream.add(earlier[-1].task_id)
        elif uses("mapping", 0.4) or uses("mapped groups", 0.4):
            length = FixedLength(chance.randint(0, 2))
            if earlier and chance.random() < 0.8:
                length = OutputLength(chance.choice(earlier).task_id)
                upstream.add(length.task_id)
            expansion = Expansion(length, f"group_{task_id}" if uses("mapped groups", 0.8) else None)
        in_pool, needs_past = uses("pools", 0.7), uses("depends_on_past")
        return TaskSpec(
            task_id,
            "Operator",
            upstream=tuple(sorted(upstream)),
            trigger_rule=chance.choice(list(TriggerRule)) if uses("trigger rules") else TriggerRule.ALL_SUCCESS,
            retry=RetryPolicy(chance.randint(1, 2), chance.choice([0, 5, 60]))
            if uses("retries", 0.7)
            else RetryPolicy(),
            is_empty=not expansion and uses("empty tasks", 0.3),
            depends_on_past=needs_past,
            wait_for_downstream=needs_past and chance.random() < 0.3,
            pool=POOL if in_pool else "default_pool",
            pool_slots=chance.choice([1, 1, 2]) if in_pool else 1,
            priority=chance.randint(1, 3),
            max_active_per_dag=chance.randint(1, 2) if uses("limits of a task") else None,
            max_active_per_run=1 if uses("limits of a task") else None,
            expansion=expansion,
            has_callbacks=uses("callbacks"),
            outlets=(ASSET,) if may_produce and uses("assets", 0.35) else (),
        )


def _scheduled(source, rule, catchup):
    schedule = source.schedule._replace(rule=rule, catchup=catchup)
    if isinstance(rule, Cron):
        written = CronSchedule(rule.expression)
    elif isinstance(rule, timedelta):
        written = DeltaSchedule(rule)
    else:
        written = OnceSchedule() if rule else NoSchedule()
    timing = TimingSpec(written, schedule.zone, schedule.start, catchup=catchup)
    return Source(replace(source.spec, timing=timing), schedule)

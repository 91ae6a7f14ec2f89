"""Every due run is created exactly once: for a tick of a schedule, and for an update of an asset."""

from datetime import timedelta

from tests.simulation.promises import Promise, require
from tests.simulation.rows import instant
from tests.simulation.ticks import ONCE

_BY_ASSET = ("asset_triggered", "dataset_triggered")


def _require(condition, kind, *detail):
    require(condition, Promise.RUNS_ONCE, kind, *detail)


class DueRuns:
    def __init__(self, checker):
        self._checker = checker
        # By DAG, the latest tick that was dealt with.
        self._last = {}

    def _due(self, dag_id):
        return self._checker.source(dag_id).schedule.due(self._last.get(dag_id), self._checker.world.now)

    def pass_over(self, dag_id):
        if due := self._due(dag_id):
            self._last[dag_id] = due[-1]

    def start_over(self, dag_id):
        self._last.pop(dag_id, None)

    def check(self, before, after):
        made = [run for key, run in after.runs.items() if key not in before.runs]
        passed = [tick for key, tick in after.passed_ticks.items() if key not in before.passed_ticks]
        for tick in passed:
            self._checker.world.note("seen", "a tick found its date taken", *tick)
            dates = [run.logical_date for run in after.runs.values() if run.dag_id == tick.dag_id]
            _require(tick.logical_date in dates, "a tick is passed though no run has its date", tick)
        scheduled = [run for run in made if run.run_type == "scheduled"]
        for each in sorted(scheduled + passed, key=lambda each: each.interval_end):
            self._check_tick(each)
        self._check_assets(before, after, [run for run in made if run.run_type in _BY_ASSET])

    def _check_tick(self, made):
        schedule, last = self._checker.source(made.dag_id).schedule, self._last.get(made.dag_id)
        date, start, tick = map(instant, (made.logical_date, made.interval_start, made.interval_end))
        due = self._due(made.dag_id)
        _require(not last or (tick > last and start >= last), "a period is run twice", made, "after", last)
        _require(tick in due, "a run is made for no due tick", made, "of", *due)
        if schedule.catchup:
            _require(tick == due[0], "a tick is left out", made, "before", due[0])
        else:
            _require(tick == due[-1], "a tick is run that a later one has overtaken", made, "and not", due[-1])
        if schedule.dated_by_start and schedule.rule != ONCE:
            # The date gives way by a microsecond where the run before has it.
            _require(timedelta(0) <= date - start <= timedelta(microseconds=1), "a run has the wrong date", made)
            _require(not (schedule.catchup and last) or start == last, "a period is left out", made, "after", last)
        else:
            _require(date == tick, "a run has the wrong date", made)
        self._last[made.dag_id] = tick

    def _check_assets(self, before, after, made):
        for event_id in after.events.keys() - before.events.keys():
            for dag in after.dags.values():
                listens = self._checker.source(dag.dag_id).spec.asset_condition and not dag.paused
                _require(not listens or (dag.dag_id, event_id) in after.deliveries, "an update is not delivered", dag)
        for key, delivery in before.deliveries.items():
            _require(not delivery.run_id or after.deliveries.get(key, delivery) == delivery, "an update is used twice")
        for run in made:
            used = [each for each in after.deliveries.values() if (each.dag_id, each.run_id) == run[:2]]
            _require(used, "a run is made for no update", run)

    def check_none_is_owed(self):
        rows = self._checker.rows
        for dag_id in rows.dags:
            _require(not (due := self._due(dag_id)), "a due tick has no run", dag_id, *due)
        for delivery in rows.deliveries.values():
            _require(delivery.run_id, "an update has no run", delivery)

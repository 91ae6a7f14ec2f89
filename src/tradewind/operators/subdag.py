"""A task that is a DAG of its own, as files from before task groups have."""

import uuid
from collections.abc import Callable
from datetime import datetime
from enum import Enum
from typing import Any, Literal

from tradewind.authoring.context import Context
from tradewind.authoring.dag import DAG
from tradewind.authoring.exceptions import AirflowException, DagRunNotFound, InvalidArgument
from tradewind.authoring.runtime import ask
from tradewind.authoring.timezone import utcnow
from tradewind.model.calls import FindTaskInstances, TriggerRun
from tradewind.model.dag_spec import DEFAULT_POOL
from tradewind.model.runs import Run
from tradewind.model.states import FINISHED_RUN_STATES, RunState, TaskState
from tradewind.operators.dates import date_of_run
from tradewind.operators.other_dags import runs_of
from tradewind.operators.sensors.base import BaseSensorOperator
from tradewind.operators.trigger_api import as_conf, secrets_in, stored_date

_SHORTEST_PAUSE_SECONDS = 0.25


class SkippedStatePropagationOptions(Enum):
    ALL_LEAVES = "all_leaves"
    ANY_LEAF = "any_leaf"


class SubDagOperator(BaseSensorOperator):
    """Runs `subdag` at this run's date, and ends as it does. A retry reruns what failed in it, and a clear all."""

    ui_color = "#555"
    ui_fgcolor = "#fff"

    def __init__(
        self,
        *,
        subdag: DAG,
        conf: dict[str, Any] | None = None,
        propagate_skipped_state: SkippedStatePropagationOptions | None = None,
        mode: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(mode=mode or "poke", **kwargs)
        ids = [f"{self.dag.dag_id}.{name}" for name in (kwargs["task_id"], self.task_id)]
        if getattr(subdag, "dag_id", None) not in ids:
            raise InvalidArgument(f"`subdag` of {self!r} must be a DAG with the id {ids[0]!r}, not {subdag!r}.")
        self.subdag = subdag
        self.conf = conf
        self.propagate_skipped_state = propagate_skipped_state and SkippedStatePropagationOptions(
            propagate_skipped_state
        )
        if mode is None and not self._limits_subdags():
            # A slot held while waiting may be the one that the tasks inside need.
            self.mode = "reschedule"

    def _limits_subdags(self) -> bool:
        """Whether the slot that it holds is how the file limits the sub-DAGs that run at once."""
        if self.pool == DEFAULT_POOL:
            return self.max_active_tis_per_dag is not None
        return all(task.pool != self.pool for task in self.subdag.tasks)

    def execute(self, context: Context) -> None:
        if not context["task_reschedule_count"]:
            self._start(context)
        super().execute(context)
        run = self._run(context)
        if run.state is not RunState.SUCCESS:
            raise AirflowException(f"The run {run.run_id} of {run.dag_id} failed.")
        if self.propagate_skipped_state and self._ended_in_skips(run):
            self.skip(tasks=self.downstream_list)

    def _start(self, context: Context) -> None:
        ti, date = context["ti"], stored_date(date_of_run(context), "logical_date")
        [earlier] = runs_of(self.subdag.dag_id, None, [date])
        # A clear gives a task its retries anew, so they show whether this is the first try since one.
        is_retry = ti.try_number > max(ti.max_tries - self.retries, 0) + 1
        reset: Literal["nothing", "failed_tasks", "all_tasks"] = "failed_tasks" if is_retry else "all_tasks"
        if earlier and (earlier.state not in FINISHED_RUN_STATES or (is_retry and earlier.state is RunState.SUCCESS)):
            return
        conf = as_conf(self.conf)
        ask(
            TriggerRun(
                dag_id=self.subdag.dag_id,
                request_id=uuid.uuid4().hex,
                requested_at=stored_date(utcnow(), "now"),
                logical_date=date,
                conf=conf,
                conf_secrets=secrets_in(conf),
                reset=reset if earlier else "nothing",
                is_awaited=True,
                parent=context["dag_run"].record,
            )
        )

    def _run(self, context: Context) -> Run:
        [run] = runs_of(self.subdag.dag_id, None, [date_of_run(context)])
        if run is None:
            raise DagRunNotFound(f"The run of {self.subdag.dag_id} was deleted before it ended.")
        return run

    def poke(self, context: Context) -> bool:
        return self._run(context).state in FINISHED_RUN_STATES

    def _get_next_poke_interval(
        self, started_at: datetime, run_duration: Callable[[], float], poke_count: int
    ) -> float:
        # So that a quick run is not waited for a whole `poke_interval`.
        usual = super()._get_next_poke_interval(started_at, run_duration, poke_count)
        return min(usual, max(run_duration() / 4, _SHORTEST_PAUSE_SECONDS))

    def _ended_in_skips(self, run: Run) -> bool:
        leaves = ask(FindTaskInstances(run.dag_id, run.run_id, tuple(task.task_id for task in self.subdag.leaves)))
        enough = any if self.propagate_skipped_state is SkippedStatePropagationOptions.ANY_LEAF else all
        return enough(leaf.state is TaskState.SKIPPED for leaf in leaves)

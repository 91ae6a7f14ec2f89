"""Whether a live Airflow still schedules a DAG, or runs its tasks."""

from datetime import UTC, datetime, timedelta

from tradewind.migrate.airflow.database import Row, View, instant, instant_or_none
from tradewind.migrate.airflow.origin import Origin
from tradewind.model.words import listed, span

# Airflow's own limit for a task's silence. A scheduler that runs tasks itself is silent for as long as each takes.
_LEAST_PATIENCE_SECONDS = 300


class Liveness:
    def __init__(self, origin: Origin, view: View) -> None:
        self._view, self._now = view, datetime.now(UTC)
        keys = (
            "scheduler_health_check_threshold",
            "scheduler_zombie_task_threshold",
            "task_instance_heartbeat_timeout",
        )
        stated = [int(text) for key in keys if (text := origin.setting("scheduler", key)).isdecimal()]
        self._patience = timedelta(seconds=max([_LEAST_PATIENCE_SECONDS, *stated]))
        running = view.find("job", "id dag_id job_type hostname latest_heartbeat", state="running")
        self._jobs = [job for job in running if self._is_recent(job.latest_heartbeat)]
        schedulers = [job for job in running if job.job_type == "SchedulerJob" and job.latest_heartbeat]
        busy_hosts = {job.hostname for job in self._jobs if job.job_type == "LocalTaskJob"}
        alive = [job for job in schedulers if job in self._jobs or job.hostname in busy_hosts]
        self.scheduler: Row | None = max(alive, key=lambda job: instant(job.latest_heartbeat), default=None)

    def _is_recent(self, heard_at: str | datetime | None) -> bool:
        moment = instant_or_none(heard_at)
        return moment is not None and self._now - moment < self._patience

    def obstacle(self, dag_id: str) -> str | None:
        """Why the DAG cannot be taken over, and what to do."""
        view = self._view
        if self.scheduler and any(not row.is_paused for row in view.find("dag", "is_paused", dag_id=dag_id)):
            silence = span((self._now - instant(self.scheduler.latest_heartbeat)).total_seconds())
            return (
                f"still scheduled by Airflow on {self.scheduler.hostname}, last heard {silence} ago. Pause it there, "
                f"or stop that scheduler (one that was killed counts for {span(self._patience.total_seconds())})"
            )
        if any(job.dag_id == dag_id and job.job_type == "BackfillJob" for job in self._jobs):
            return "Airflow is running a backfill of it. Let that end"
        if self.scheduler and any(not row.completed_at for row in view.find("backfill", "completed_at", dag_id=dag_id)):
            return "Airflow has an open backfill of it. Let that end, or cancel it"
        columns = "task_id state job_id last_heartbeat_at queued_dttm start_date"
        under_way = view.find("task_instance", columns, dag_id=dag_id, state=["running", "queued", "restarting"])
        if live := [row.task_id for row in under_way if self._may_be_alive(row)]:
            return f"Airflow is still running {listed(sorted(set(live)))}. Let its tasks end"
        return None

    def _may_be_alive(self, task: Row) -> bool:
        """A worker can outlive the scheduler, and take what is queued."""
        if self.scheduler or any(job.id == task.job_id for job in self._jobs):
            return True
        return self._is_recent(task.queued_dttm if task.state == "queued" else task.last_heartbeat_at)

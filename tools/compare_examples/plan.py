"""What both sides do alike. It is imported under Airflow's Python too, so it uses only the standard library."""

import contextlib
import fcntl
import os
import signal
import subprocess
import tempfile
import time
from datetime import UTC, datetime

# A Wednesday: one example sleeps for an hour on weekends.
DATE = datetime(2026, 9, 2, 12, tzinfo=UTC)
DAG_SECONDS = 300
SCHEDULER_SECONDS = 240
QUIET_SECONDS = 15
DAGS_AT_ONCE = 4

NOT_RUN = {
    "example_dag_decorator": "fetches a URL",
    "example_retry_policy": "fetches a URL",
    "tutorial_objectstorage": "needs a web API and S3",
    "example_kubernetes_executor": "needs Kubernetes",
    "example_local_kubernetes_executor": "needs Kubernetes",
    "example_hitl_operator": "waits for a person",
    "example_hitl_request_input": "waits for a person",
    "example_external_task_marker_child": "waits ten minutes for a task group that does not exist",
}
CONF = {"example_params_ui_tutorial": {"required_field": "some required text"}}
# Their tasks wait for one another or for another DAG, which Airflow's `dag.test()` cannot do.
NEED_SCHEDULER = {"example_sensors", "example_subdag_operator", "example_external_task", "child_dag"}
TRIGGERED_BY_HAND = {"example_sensors"}
TRIGGERED_BY_A_DAG = {"example_trigger_target_dag"}


def test_waves(dags):
    """The DAGs to test, in two lists: those that read asset events come after those that send them."""
    tested = [name for name, dag in sorted(dags.items()) if name not in NOT_RUN.keys() | NEED_SCHEDULER]
    tested = [name for name in tested if not dags[name]["is_subdag"]]
    return [[name for name in tested if dags[name]["reads_assets"] is reads] for reads in (False, True)]


def unpaused(dags):
    followers = {name for name, dag in dags.items() if dag["follows_assets"]}
    return sorted((followers | NEED_SCHEDULER | TRIGGERED_BY_A_DAG) & dags.keys() - NOT_RUN.keys())


def task_name(task_id, map_index):
    return f"{task_id}[{map_index}]" if map_index >= 0 else task_id


@contextlib.contextmanager
def services(commands, log, env=None):
    """One side at a time, as example_sensors makes and removes a file with a fixed path."""
    with open(os.path.join(os.environ.get("EXAMPLES_CACHE", tempfile.gettempdir()), "scheduler.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        started = [subprocess.Popen(each, stdout=log, stderr=log, env=env, process_group=0) for each in commands]
        try:
            yield
        finally:
            for process in started:
                process.terminate()
            for process in started:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(15)
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def wait_for_quiet(is_busy):
    """A run that is still open at the limit is recorded as it stands, and shows as a difference."""
    began = last_busy = time.monotonic()
    while time.monotonic() - last_busy < QUIET_SECONDS and time.monotonic() - began < SCHEDULER_SECONDS:
        time.sleep(2)
        if is_busy():
            last_busy = time.monotonic()

"""The DAG file of the trial. It builds what $OUT/plan.json describes, and its tasks write the lines of `records.py`."""

import json
import os
import random
import signal
import socket
import subprocess
import time
from datetime import datetime, timedelta
from pathlib import Path

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator

OUT = Path(os.environ["OUT"])
PLAN = json.loads((OUT / "plan.json").read_text())

NOTE = """
note() {
    read -r up _ </proc/uptime
    echo "$1 $BOOTED $up $WHO $TRADEWIND_ATTEMPT_ID $HOSTNAME $BASHPID $2" >>"$OUT/records"
}
"""
# The ticks come from a child of the shell. One that is stubborn has to be killed.
SHELL = """
[ -z "$STUBBORN" ] || trap '' TERM
note start "$PULLED"
(while ((ticks++ < TICKS)) || [[ $STUBBORN && ! -e $OUT/calm ]]; do sleep 0.1; note tick; done) &
wait $! || exit 1
note end
echo "$TRADEWIND_ATTEMPT_ID"
"""


def who(ti, ds):
    name = ti.task_id + (f"[{ti.map_index}]" if ti.map_index >= 0 else "")
    return f"{ti.dag_id} {ds} {ti.run_id} {name} {ti.try_number}"


def pulled(ti):
    """Each task returns its attempt's id."""
    values = [ti.xcom_pull(task_ids=each) for each in ti.task.upstream_task_ids]
    ids = [each for value in values for each in ([value] if isinstance(value, str | None) else value)]
    return ",".join(map(str, ids))


def work(ti, ds, ticks, kind, number=None):
    attempt_id = os.environ["TRADEWIND_ATTEMPT_ID"]

    def note(event, more=""):
        up = Path("/proc/uptime").read_text().split()[0]
        words = (event, os.environ["BOOTED"], up, who(ti, ds), attempt_id, socket.gethostname(), os.getpid(), more)
        with (OUT / "records").open("a") as records:
            records.write(" ".join(map(str, words)) + "\n")

    if kind == "stubborn":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    note("start", pulled(ti))
    if kind == "parent":
        script = NOTE + "note tick; sleep 0.1; note tick"
        subprocess.run(["bash", "-c", script], env=os.environ | {"WHO": who(ti, ds)}, check=True)
    ticks = random.Random(f"{PLAN['seed']} {who(ti, ds)}").randint(0, 2) if ticks is None else ticks
    while ticks > 0 or (kind == "stubborn" and not (OUT / "calm").exists()):
        ticks -= 1
        time.sleep(0.1)
        note("tick")
    if kind == "flaky" and ti.try_number == 1:
        note("fail")
        raise RuntimeError("The first try fails, as planned.")
    note("end")
    return attempt_id


def operator(task_id, kind, ticks, width):
    if kind in ("shell", "stubborn_shell"):
        env = {"WHO": "{{ who(ti, ds) }}", "PULLED": "{{ pulled(ti) }}", "TICKS": str(ticks or 2)}
        env["STUBBORN"] = "yes" * (kind == "stubborn_shell")
        return BashOperator(task_id=task_id, bash_command=NOTE + SHELL, env=env, append_env=True)
    arguments = {"ticks": ticks, "kind": kind}
    if width:
        each = [arguments | {"number": number} for number in range(width)]
        return PythonOperator.partial(task_id=task_id, python_callable=work).expand(op_kwargs=each)
    return PythonOperator(task_id=task_id, python_callable=work, op_kwargs=arguments)


for dag_id, shape in PLAN["dags"].items():
    with DAG(
        dag_id,
        schedule_interval="@daily" if shape["is_scheduled"] else None,
        start_date=datetime.fromisoformat(shape["days"][0]),
        end_date=datetime.fromisoformat(shape["days"][-1]),
        catchup=True,
        max_active_runs=shape["runs_at_once"],
        max_active_tasks=shape["tasks_at_once"],
        is_paused_upon_creation=dag_id.startswith("backfilled"),
        # However many faults hit a task, it is not given up.
        default_args={"retries": 1000, "retry_delay": timedelta(0), "pool": shape["pool"]},
        user_defined_macros={"who": who, "pulled": pulled},
    ) as dag:
        for task_id, (upstream, *how) in shape["tasks"].items():
            operator(task_id, *how).set_upstream([dag.get_task(each) for each in upstream])
    globals()[dag_id] = dag

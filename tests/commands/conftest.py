import pytest

# `load >> publish` each day. Tasks note themselves in $OUT/ran, fail while there is a file $OUT/fail-TASK-DAY, and
# wait while there is one $OUT/hold-TASK-DAY.
_DAILY = """
import os, pathlib, time
from datetime import datetime, timedelta
from airflow import DAG
from airflow.operators.python import PythonOperator

def work(ti, logical_date):
    out, name = pathlib.Path(os.environ["OUT"]), f"{{ti.task_id}}-{{logical_date.day}}"
    (out / f"pid-{{name}}").write_text(str(os.getpid()))
    with open(out / "ran", "a") as file:
        print(name, file=file)
    while (out / f"hold-{{name}}").exists():
        time.sleep(0.02)
    assert not (out / f"fail-{{name}}").exists()

arguments = dict(schedule_interval="@daily", start_date=datetime(2024, 1, 1), catchup=False, max_active_runs=1)
with DAG({dag_id!r}, **arguments | dict({arguments})):
    PythonOperator(task_id="load", python_callable=work) >> PythonOperator(task_id="publish", python_callable=work)
"""


@pytest.fixture
def write_daily(home):
    def write(arguments="", dag_id="daily"):
        return home.write(f"{dag_id}.py", _DAILY.format(dag_id=dag_id, arguments=arguments))

    return write

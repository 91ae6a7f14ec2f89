"""What an SLA callback is given."""
# runs: flow_sla 0
# await: missed

import time
from datetime import datetime, timedelta

from airflow import DAG
from airflow.decorators import task
from scenario_notes import recorder, scratch

note = recorder(__file__)


def missed(dag, task_list, blocking_task_list, slas, blocking_tis):
    first = min(slas, key=lambda sla: sla.execution_date)
    if not scratch("flow_sla.told").exists():
        scratch("flow_sla.told").touch()
        note("missed", [dag.dag_id, first.dag_id, first.task_id, task_list.split()[:2], type(blocking_task_list).__name__])


with DAG("flow_sla", schedule=None, start_date=datetime(2024, 1, 1)):
    pass

# Airflow looks for misses only in the periods after a task's first success.
with DAG("flow_sla_daily", schedule="@daily", start_date=datetime(2024, 1, 1), end_date=datetime(2024, 1, 2), sla_miss_callback=missed):

    @task(sla=timedelta(hours=1))
    def late(ds=None):
        while ds == "2024-01-02" and not scratch("flow_sla.told").exists():
            time.sleep(0.2)

    late()

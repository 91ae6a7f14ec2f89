"""A deadline that is missed calls back once; one that is kept does not."""
# runs: v3_deadline 1
# runs: v3_deadline_kept 1

import time
from datetime import datetime, timedelta

from airflow.sdk import DAG, AsyncCallback, DeadlineAlert, DeadlineReference, task
from scenario_notes import scratch

for dag_id, seconds in {"v3_deadline": 1, "v3_deadline_kept": 3600}.items():
    alert = DeadlineAlert(
        reference=DeadlineReference.DAGRUN_QUEUED_AT,
        interval=timedelta(seconds=seconds),
        callback=AsyncCallback("scenario_deadlines.missed", kwargs={"text": dag_id}),
    )
    with DAG(dag_id, schedule="@once", start_date=datetime(2024, 1, 1), deadline=alert):

        @task
        def work(dag=None):
            while dag.dag_id == "v3_deadline" and not scratch("v3_deadline.jsonl").exists():
                time.sleep(0.2)

        work()

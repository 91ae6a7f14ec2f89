"""Records what real Airflow does with a file in dags/. Run it with that Airflow's Python and a new database:

AIRFLOW__CORE__LOAD_EXAMPLES=False AIRFLOW__CORE__DAGS_FOLDER=$PWD/dags python record.py standard_2
"""

import json
import sys
from pathlib import Path

import pendulum
from airflow import models, settings
from airflow.models import xcom

name, here = sys.argv[1], Path(__file__).absolute().parent
dag = models.DagBag(str(here / "dags" / f"{name}.py")).dags[name]
date = pendulum.datetime(2024, 3, 1, 3)
run = dag.test(execution_date=date) if name.endswith("2") else dag.test(logical_date=date)
table = getattr(xcom, "XComModel", None) or xcom.BaseXCom
with settings.Session() as session:
    returned = session.query(table).filter_by(dag_id=name, run_id=run.run_id, key="return_value")
    results = {row.task_id: row.value for row in returned}
    tasks = {ti.task_id: [ti.state, results.get(ti.task_id)] for ti in run.get_task_instances(session=session)}
lines = ",\n".join(f"  {json.dumps(task_id)}: {json.dumps(tasks[task_id])}" for task_id in sorted(tasks))
(here / "expected" / f"{name}.json").write_text(f"{{\n{lines}\n}}\n")

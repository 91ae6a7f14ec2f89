"""A watcher's event updates its asset, once, however many DAGs wait for it."""
# runs: v3_watchers 1
# runs: v3_watchers_first 1
# runs: v3_watchers_second 1

from datetime import datetime

from airflow.providers.standard.triggers.file import FileDeleteTrigger
from airflow.sdk import DAG, Asset, AssetWatcher, task
from scenario_notes import recorder, scratch

note = recorder(__file__)
flag = scratch("v3_watchers.flag")
trigger = FileDeleteTrigger(filepath=str(flag), poke_interval=0.2)
inbox = Asset("v3_inbox", watchers=[AssetWatcher(name="flag", trigger=trigger)])

with DAG("v3_watchers", schedule="@once", start_date=datetime(2024, 1, 1)):
    task(lambda: flag.touch(), task_id="drop")()


@task
def look(dag_run=None, triggering_asset_events=None):
    events = [[each.extra, each.source_dag_id, each.source_run_id] for each in triggering_asset_events[inbox]]
    note(dag_run.dag_id, [dag_run.run_type, events, flag.exists()])


for name in ("first", "second"):
    with DAG(f"v3_watchers_{name}", schedule=[inbox]):
        look()

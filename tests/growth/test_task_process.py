"""A fork copies each page that Python touches, so what a task's process does beyond its warm parent is counted."""

import json

DAG = """
import collections, json, os, sys
from datetime import datetime

calls, events = collections.Counter(), []
sys.addaudithook(lambda event, arguments: event in ("import", "os.listdir") and events.append(arguments[0]))

def count(frame, event, _):
    if event == "call":
        calls[frame.f_globals["__name__"], frame.f_code.co_name] += 1

sys.setprofile(count)

from airflow import DAG
from airflow.decorators import task
from airflow.operators.python import PythonOperator

class Work:
    def report(self, item, ti, **context):
        sys.setprofile(None)
        with open(os.path.join(os.environ["OUT"], ti.task_id), "w") as file:
            json.dump({"calls": [[*key, number] for key, number in calls.items()], "events": events}, file)

with DAG("d", schedule="@once", start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
    items = task(lambda: [[{"a": 1}]], task_id="items")()
    PythonOperator(task_id="plain", python_callable=Work().report, op_args=[1])
    PythonOperator.partial(task_id="mapped", python_callable=Work().report).expand(op_args=items)
"""


def test_a_task_finds_its_caches_filled(home):
    home.set(core__airflow_version=2)
    home.write("d.py", DAG)
    home.start_scheduler()
    assert [run.state for run in home.finished_runs("d")] == ["success"]

    for task_id, most_calls in (("plain", 500), ("mapped", 620)):
        seen = json.loads((home.out / task_id).read_text())
        assert seen["events"] == []
        called = {(module, name) for module, name, _ in seen["calls"]}
        assert not called & {
            ("inspect", "signature"),
            ("re._parser", "parse"),
            ("msgspec._utils", "get_class_annotations"),
        }
        assert 0 < sum(number for module, _, number in seen["calls"] if module.startswith("tradewind.")) <= most_calls

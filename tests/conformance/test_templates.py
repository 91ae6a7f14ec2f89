"""Every template renders to the text that Airflow gave, or fails as it did."""

import copy

import jinja2
import pytest

from tests.authoring.harness import MemoryRuntime, instance_of
from tests.conformance.schedule_cases import cases, dag_arguments, dialect_of, instant
from tradewind.authoring.collection import collecting
from tradewind.authoring.dag import DAG
from tradewind.authoring.execution import render_task
from tradewind.model.runs import Run
from tradewind.model.states import RunType
from tradewind.operators.bash import BashOperator


def render(case, template):
    with collecting(__file__, dialects={}, fallback=dialect_of(case)):
        dag = DAG("example", params=copy.deepcopy(case.get("params")), **dag_arguments(case))
        task = BashOperator(task_id="work", bash_command=template, dag=dag)
    logical_date, start, end, run_after = (text and instant(text) for text in case["run"][:4])
    run = Run(
        dag_id="example",
        run_id=case["run"][4],
        run_type=RunType(case["run_type"]),
        logical_date=logical_date,
        interval_start=start,
        interval_end=end,
        run_after=run_after,
        conf=case["conf"],
        dialect=dialect_of(case),
        dag_version="1",
        queued_at=run_after,
    )
    try:
        with MemoryRuntime().installed():
            return render_task(task, run, instance_of(run, "work"))["bash_command"]
    except jinja2.TemplateError as error:
        return {"error": type(error).__name__}


@pytest.mark.parametrize("case", cases("templates"))
def test_templates_render_as_in_airflow(case):
    assert {template: render(case, template) for template in case["rendered"]} == case["rendered"]

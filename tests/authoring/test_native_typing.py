import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tradewind import DAG, BaseOperator, PythonOperator
from tradewind.authoring.base_operator import UNSUPPORTED_TASK_ARGUMENTS
from tradewind.authoring.options import DagOptions, OperatorOptions, TaskOptions

SAMPLE = """\
from datetime import timedelta

from tradewind import DAG, Asset, BashOperator, EmptyOperator, dag, setup, task, task_group, teardown


@task(retries=2, retry_delay=timedelta(minutes=1), outlets=[Asset("orders")])
def extract(limit: int) -> list[int]:
    return list(range(limit))


@task
def total(numbers: list[int], label: str = "") -> int:
    return sum(numbers)


@setup
def create() -> str:
    return "cluster"


@teardown(on_failure_fail_dagrun=True)
def remove(name: str) -> None: ...


@task_group
def each(limit: int) -> None:
    total(extract(limit))


@dag(schedule=Asset("a") & Asset("b"), tags=["shop"])
def pipeline() -> None:
    with remove(create()):
        total(extract(3), label="x") >> BashOperator(task_id="shell", bash_command="true", retries=1)
    extract.expand(limit=extract(2)) >> each.expand(limit=[1])
    extract("three")  # wrong
    total(extract(3), lable="x")  # wrong
    BashOperator(task_id="shell", bash_command="true", retires=1)  # wrong
    EmptyOperator(task_id="empty", retires=1)  # wrong


DAG("d", catchup="no")  # wrong
DAG("d", shedule="@daily")  # wrong
dag(shedule="@daily")  # wrong
task(retries="2")  # wrong
"""


def test_mypy_finds_the_wrong_calls_in_a_users_dag_and_no_others(tmp_path):
    sample = tmp_path / "sample.py"
    sample.write_text(SAMPLE)
    # From the project's folder, to share its cache.
    command = [sys.executable, "-m", "mypy", "--strict", sample]
    output = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True).stdout
    wrong = {number for number, line in enumerate(SAMPLE.splitlines(), 1) if line.endswith("# wrong")}
    assert {int(number) for number in re.findall(r"sample\.py:(\d+): error", output)} == wrong, output


OLD_DAG_ARGUMENTS = "schedule_interval timetable concurrency default_view orientation full_filepath fail_stop"


@pytest.mark.parametrize(
    ("options", "classes", "left_out"),
    [
        (OperatorOptions, [BaseOperator], ""),
        (TaskOptions, [BaseOperator, PythonOperator], "python_callable op_args op_kwargs"),
        (
            DagOptions,
            [DAG],
            f"dag_id allowed_run_types disable_bundle_versioning rerun_with_latest_version {OLD_DAG_ARGUMENTS}",
        ),
    ],
)
def test_the_typed_options_are_those_of_the_constructors(options, classes, left_out):
    taken = {name for each in classes for name in inspect.signature(each).parameters}
    never_offered = {"kwargs", "unknown", "_unmapped_from", "task_concurrency", *UNSUPPORTED_TASK_ARGUMENTS}
    assert set(options.__annotations__) == taken - never_offered - set(left_out.split())

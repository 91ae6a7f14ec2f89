"""DAGs with something for every page to show."""
import os
import time
from pathlib import Path

import pendulum
from airflow import DAG
from airflow.decorators import task, task_group
from airflow.models.param import Param
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.utils.edgemodifier import Label
from airflow.utils.task_group import TaskGroup

OUT = Path(os.environ.get("OUT", "."))
START = pendulum.datetime(2024, 1, 1, tz="Asia/Tokyo")
MARKUP = "<img src=x onerror=alert(1)><script>alert(1)</script>"
BY_HAND = {"schedule_interval": None, "start_date": START, "is_paused_upon_creation": False}

with DAG(
    "sales",
    schedule_interval="0 9 * * *",
    start_date=START,
    catchup=False,
    description="Loads yesterday's orders. 売上の集計, 매출 집계, 销售汇总",
    tags=["finance", "日次"],
    default_args={"owner": "data-team"},
    doc_md="""
    # Sales

    Loads the **orders** of each region. See [the runbook](https://example.com/runbook).

    | Region | Source |
    |---|---|
    | East | `orders_east` |
    """,
):
    with TaskGroup("extract") as extract:
        EmptyOperator(task_id="orders")
        EmptyOperator(task_id="refunds")

    @task_group
    def region(name):
        @task
        def a(name):
            return name

        @task
        def b(name):
            print("loaded", name)

        b(a(name))

    publish = BashOperator(task_id="publish", bash_command="echo published {{ ds }}")
    extract >> region.expand(name=["east", "west", "north"]) >> publish
    publish >> Label("when done") >> EmptyOperator(task_id="通知")

with DAG("secretive", **BY_HAND):
    BashOperator(task_id="fails", bash_command="exit 1") >> BashOperator(
        task_id="calls", bash_command="call --key {{ var.value.api_secret }} --day {{ ds }}"
    )

with DAG(
    "marked_up",
    description=MARKUP,
    tags=[MARKUP],
    default_args={"owner": MARKUP},
    doc_md=f"{MARKUP}\n\n[link](javascript:alert(1)) ![image](https://example.com/x.png) **bold**",
    params={MARKUP: Param(MARKUP, description=MARKUP)},
    **BY_HAND,
):
    @task
    def shout(text=MARKUP):
        print(MARKUP)
        return MARKUP

    @task
    def throw():
        raise ValueError(MARKUP)

    shout(MARKUP) >> Label(MARKUP) >> throw()

with DAG(
    "with_params",
    params={
        "count": Param(3, type="integer", minimum=1, title="How many", description="At least one."),
        "region": Param("east", enum=["east", "west"]),
        "dry": False,
        "note": Param(None, type=["null", "string"]),
        "ids": [1, 2],
        "api_token": "hunter2-default",
    },
    **BY_HAND,
):
    @task
    def echo(params=None):
        return dict(params)

    echo()

with DAG("gated", **BY_HAND):
    @task
    def hold():
        for gate in ("one", "two"):
            print(f"waiting at gate {gate}", flush=True)
            while not (OUT / gate).exists():
                time.sleep(0.02)

    hold() >> EmptyOperator(task_id="after")

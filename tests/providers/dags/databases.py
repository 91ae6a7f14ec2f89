"""One database, which the test names, through its old operator and through the present ones."""

import os
from datetime import datetime
from importlib import import_module

from airflow import DAG
from airflow.decorators import task
from airflow.hooks.base import BaseHook
from airflow.operators.generic_transfer import GenericTransfer
from airflow.operators.sql import SQLValueCheckOperator
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.sqlite.operators.sqlite import SqliteOperator

KIND = os.environ["KIND"]
Operator = getattr(import_module(f"airflow.operators.{KIND.lower()}_operator"), f"{KIND}Operator")

with DAG(
    "databases",
    schedule_interval="@once",
    start_date=datetime(2024, 3, 1),
    is_paused_upon_creation=False,
    default_args={f"{KIND.lower()}_conn_id": "shop"},
):
    create = Operator(task_id="create", sql="create table sale (day text, total int)")
    fill = Operator.partial(task_id="fill", sql="insert into sale values ('{{ ds }}', %(total)s)").expand(
        parameters=[{"total": 5}, {"total": 7}]
    )
    select = SQLExecuteQueryOperator(task_id="select", conn_id="shop", sql="select * from sale order by total")
    check = SQLValueCheckOperator(task_id="check", conn_id="shop", sql="select sum(total) from sale", pass_value=12)
    copy = GenericTransfer(
        task_id="copy",
        source_conn_id="shop",
        destination_conn_id="sqlite_default",
        sql="select * from sale",
        destination_table="copied",
        preoperator="create table copied (day text, total int)",
    )

    @task.sql(conn_id="shop")
    def largest(ds=None):
        return f"select max(total) from sale where day = '{ds}'"

    @task
    def by_hook():
        hook = BaseHook.get_connection("shop").get_hook()
        return [type(hook).__name__, hook.test_connection()[0], hook.get_first("select count(*) from sale")[0]]

    create >> fill >> [select, check, copy, largest(), by_hook()]
    copy >> SqliteOperator(task_id="copied", sql="select sum(total) from copied")
